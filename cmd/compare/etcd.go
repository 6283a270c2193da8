package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	etcd "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// etcdStore places by one transaction. Its revisions are the history, and a
// map's count is that of a range of keys, so it writes neither.
type etcdStore struct{ client *etcd.Client }

func (l *lab) openEtcd(ctx context.Context, c *cleanup, size int) (store, error) {
	dir, err := l.scratch("etcd", c)
	if err != nil {
		return nil, err
	}
	addresses, err := freeAddresses(2 * size)
	if err != nil {
		return nil, err
	}
	clients, peers := addresses[:size], addresses[size:]
	members := make([]string, size)
	for i := range members {
		members[i] = fmt.Sprintf("n%d=http://%s", i, peers[i])
	}
	var server *process
	for i := range size {
		name := fmt.Sprintf("n%d", i)
		member, err := l.spawn("etcd-"+name, command(l.programs["etcd"], "--name", name, "--data-dir", filepath.Join(dir, name),
			"--listen-client-urls", "http://"+clients[i], "--advertise-client-urls", "http://"+clients[i],
			"--listen-peer-urls", "http://"+peers[i], "--initial-advertise-peer-urls", "http://"+peers[i],
			"--initial-cluster", strings.Join(members, ","), "--logger", "zap", "--log-level", "error"))
		if err != nil {
			return nil, err
		}
		c.add(func() { member.end(os.Kill) })
		server = member
	}
	client, err := etcd.New(etcd.Config{Endpoints: clients, Logger: zap.NewNop()})
	if err != nil {
		return nil, err
	}
	c.add(func() { client.Close() })
	return etcdStore{client}, server.await(ctx, func(ctx context.Context) error { return aimAtLeader(ctx, client, clients) })
}

// aimAtLeader spares etcd the forwarding of writes, as Cadastre is spared it.
func aimAtLeader(ctx context.Context, client *etcd.Client, addresses []string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for _, address := range addresses {
		status, err := client.Status(ctx, address)
		if err != nil {
			return err
		}
		if status.Leader == status.Header.MemberId {
			client.SetEndpoints(address)
			return nil
		}
	}
	return errors.New("no leader yet")
}

func (s etcdStore) place(ctx context.Context, p placement) (int64, error) {
	city, err := json.Marshal([]any{p.owner, p.name, p.data})
	if err != nil {
		return 0, err
	}
	result, err := s.client.Txn(ctx).
		If(etcd.Compare(etcd.CreateRevision(p.key), "=", 0)).
		Then(etcd.OpPut(p.key, string(city)), etcd.OpPut("player/"+p.owner+"/"+p.key, "")).
		Commit()
	if err != nil {
		return 0, err
	}
	if !result.Succeeded {
		return 0, errSpotTaken
	}
	return result.Header.Revision, nil
}

func (s etcdStore) cities(ctx context.Context) (int, error) {
	result, err := s.client.Get(ctx, "Map_", etcd.WithPrefix(), etcd.WithCountOnly())
	if err != nil {
		return 0, err
	}
	return int(result.Count), nil
}
