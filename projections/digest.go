package projections

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"example.com/cadastre/eventlog/world"
)

// digestVersion names what Digest covers. Change it with any change to that.
const digestVersion = "v1"

// Digest returns a hash of all views. It is made of what they say, not of their
// rows, so it stays the same when their layout changes. It reads them all.
func (s *State) Digest() string {
	hash := sha256.New()
	d := digester{out: bufio.NewWriter(hash)}
	d.fact("world", d.start().number(uint64(s.seq)).text(s.identity.ID).text(s.identity.Epoch))
	d.fact("settings", d.start().text(string(s.stored)))
	s.digestMaps(&d)
	s.digestPlayers(&d)
	s.digestStats(&d)
	s.digestPending(&d)
	s.digestSteps(&d)
	d.out.Flush()
	return digestVersion + ":" + hex.EncodeToString(hash.Sum(nil))
}

// A digester hashes facts, each a kind and counted fields, so that no two lists read alike.
type digester struct {
	out          *bufio.Writer
	fields, both rowWriter
}

func (d *digester) start() rowWriter { return d.fields[:0] }

func (d *digester) fact(kind string, fields rowWriter) {
	d.fields, d.both = fields, append(d.both[:0].text(kind).number(uint64(len(fields))), fields...)
	_, _ = d.out.Write(d.both) // a hash takes all
}

func (s *State) digestMaps(d *digester) {
	for levelAndPath, row := range s.scan(mapPrefix, "") {
		if path := levelAndPath[1:]; world.Level(levelAndPath[0]) == world.LevelCity {
			label := parseLabel(world.Spot{}, row)
			d.fact("label", d.start().text(path).text(string(label.Owner)).text(label.Name))
		} else {
			t := parseTally(row)
			d.fact("map", d.start().text(path).number(uint64(t.version)).number(uint64(t.cities)))
		}
	}
	for city := range s.Cities() {
		fields := d.start().text(pathOf(city.Spot.Key())).number(uint64(city.Version)).
			text(string(city.Owner)).text(city.Name).text(string(city.Data)).text(string(city.Private))
		for principal, right := range city.ACL.Grants() {
			fields = fields.text(string(principal)).text(right.String())
		}
		d.fact("city", fields)
	}
}

func (s *State) digestPlayers(d *digester) {
	for key, row := range s.scan(playerPrefix, "") {
		if id, path, isHolding := strings.Cut(key, "\x00"); isHolding {
			d.fact("holding", d.start().text(id).text(path))
		} else {
			p := parsePlayer(row)
			d.fact("player", d.start().text(id).signed(p.Cities).flag(p.Banned).text(string(p.Clan)))
		}
	}
	for id, row := range s.scan(clanPrefix, "") {
		clan := parseClan(row)
		fields := d.start().text(id).text(string(clan.Leader)).signed(clan.Size)
		for member := range s.Members(world.ClanID(id), 0) {
			fields = fields.text(string(member.Player))
		}
		d.fact("clan", fields)
	}
	for _, pairs := range [][2]string{{"buddy", buddyPrefix}, {"invitation", invitationPrefix}} {
		for key := range s.scan(pairs[1], "") {
			first, second, _ := strings.Cut(key, "\x00")
			d.fact(pairs[0], d.start().text(first).text(second))
		}
	}
}

func (s *State) digestStats(d *digester) {
	t := s.totals()
	d.fact("players", d.start().text(t.value(playersSum).String()))
	for _, name := range slices.Sorted(maps.Keys(s.statNumbers)) {
		d.fact("total", d.start().text(name).text(t.value(s.statNumbers[name]).String()))
		if s.settings.Stats[name].Leaderboard {
			for ranking := range s.Leaderboard(name) {
				d.fact("ranking", d.start().text(string(ranking.Player)).signed(ranking.Value))
			}
		}
	}
	for id, row := range s.scan(sharePrefix, "") {
		share := s.parseShare(row)
		values := share.Values()
		fields := d.start().text(id).signed(int64(share.LastReport)).number(uint64(len(values)))
		for _, counter := range values {
			fields = fields.text(counter.Stat).signed(counter.Value)
		}
		for _, c := range share.clients {
			fields = fields.text(c.name).number(c.n)
		}
		d.fact("share", fields)
	}
}

func (s *State) digestPending(d *digester) {
	for batch := range s.Batches() {
		d.fact("batch", d.start().text(batch.Name).number(uint64(batch.Version)).flag(batch.ForPlayers).text(batch.Source))
	}
	s.digestTimers(d)
	for dayAndID, row := range s.scan(receiptPrefix, "") {
		if receipt, live := s.parseReceipt(row, s.time); live {
			d.fact("receipt", d.start().text(dayAndID[8:]).text(receipt.Retry.Fingerprint).number(uint64(receipt.Answer.Seq)))
		}
	}
}
