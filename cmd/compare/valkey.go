package main

import (
	"context"
	"net"
	"os"

	"github.com/valkey-io/valkey-go"
)

var valkeyPlace = valkey.NewLuaScript(`
local key, country, region, owner, name, data = unpack(ARGV)
if redis.call('HSETNX', KEYS[1], key, cjson.encode({owner, name})) == 0 then return 0 end
redis.call('SET', KEYS[2], data)
redis.call('SADD', KEYS[3], key)
redis.call('HINCRBY', KEYS[4], country, 1)
redis.call('HINCRBY', KEYS[5], region, 1)
redis.call('XADD', KEYS[6], '*', 'key', key, 'owner', owner, 'name', name, 'data', data)
return redis.call('INCR', KEYS[7])`)

// valkeyStore places by one script. Its client pipelines concurrent calls, so
// that they share a sync.
type valkeyStore struct{ client valkey.Client }

func (l *lab) openValkey(ctx context.Context, c *cleanup) (store, error) {
	dir, err := l.scratch("valkey", c)
	if err != nil {
		return nil, err
	}
	addresses, err := freeAddresses(1)
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(addresses[0])
	server, err := l.spawn("valkey", command(l.programs["valkey"], "--bind", host, "--port", port, "--dir", dir,
		"--appendonly", "yes", "--appendfsync", "always", "--save", "", "--auto-aof-rewrite-percentage", "0"))
	if err != nil {
		return nil, err
	}
	c.add(func() { server.end(os.Kill) })
	var s valkeyStore
	if err := server.await(ctx, func(context.Context) (err error) {
		s.client, err = valkey.NewClient(valkey.ClientOption{InitAddress: addresses, DisableCache: true, ForceSingleClient: true, PipelineMultiplex: -1})
		return err
	}); err != nil {
		return nil, err
	}
	c.add(s.client.Close)
	return s, nil
}

func (s valkeyStore) place(ctx context.Context, p placement) (int64, error) {
	keys := []string{p.country, p.key, "player:" + p.owner, p.region, "Map", "events", "seq"}
	seq, err := valkeyPlace.Exec(ctx, s.client, keys, []string{p.key, p.country, p.region, p.owner, p.name, string(p.data)}).AsInt64()
	if err == nil && seq == 0 {
		err = errSpotTaken
	}
	return seq, err
}

func (s valkeyStore) cities(ctx context.Context) (total int, err error) {
	regions, err := s.client.Do(ctx, s.client.B().Hvals().Key("Map").Build()).AsIntSlice()
	for _, count := range regions {
		total += int(count)
	}
	return total, err
}
