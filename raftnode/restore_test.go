package raftnode

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/backup"
	"example.com/cadastre/raftnode/internal/rules"
)

const vaults, goldInEach = 3, 100

// A bank is a history in which gold only moves between vaults, and whose requests' ends are known.
type bank struct {
	*rand.Rand
	t      *testing.T
	state  *projections.State
	stamp  rules.Stamp
	events []world.Event
	ends   []world.Seq
	gold   [vaults]int
	timers []world.TimerID
}

func vault(n int) world.Spot {
	key, _ := world.ParseKey(fmt.Sprintf("Map_0,0_0,0_0,%d", n))
	return key.Spot()
}

func goldOf(amount int) world.JSON { return world.JSON(fmt.Sprintf(`{"gold":%d}`, amount)) }

// typedBy marks all text of a player.
func typedBy(player world.PlayerID) string { return "typed by " + string(player) }

// submit mostly leaves the clock where it is, as on a busy leader.
func (b *bank) submit(by world.Actor, command world.Command) {
	b.t.Helper()
	request := world.Request{Actor: by, Command: command}
	if b.IntN(4) == 0 {
		b.stamp.Time++
	}
	if by != world.System && b.IntN(4) == 0 {
		request.Retry = world.RetryKey{ID: fmt.Sprint(len(b.ends)), Fingerprint: "f"}
	}
	result, events := rules.Apply(b.state, b.stamp, request)
	if result.Rejection != nil {
		b.t.Fatalf("%T: %v", command, result.Rejection)
	}
	b.events, b.ends = append(b.events, events...), append(b.ends, b.state.Seq())
}

func (b *bank) payment() []world.Command {
	pair, amount := b.Perm(vaults), 1+b.IntN(9)
	edit := func(n, change int) world.Command {
		b.gold[n] += change
		return &world.Edit{Target: world.Target{Spot: vault(n)}, Data: goldOf(b.gold[n])}
	}
	return []world.Command{edit(pair[0], -amount), edit(pair[1], amount)}
}

func (b *bank) run(timer world.TimerID, commands ...world.Command) *world.RunBatch {
	return &world.RunBatch{Call: world.Call{Name: "pay"}, Version: b.state.Batch("pay").Version, Timer: timer, Commands: commands}
}

func (b *bank) act(player world.PlayerID) {
	text := world.JSON(fmt.Sprintf("%q", typedBy(player)))
	switch b.IntN(6) {
	case 0:
		b.submit(testAdmin, &world.Group{Atomic: true, Commands: b.payment()})
	case 1:
		b.submit(testAdmin, &world.Group{Commands: b.payment()})
	case 2:
		if b.state.Player(player).Cities == 0 {
			b.submit(player.Actor(), &world.Place{Name: typedBy(player)})
		} else { // past the quota
			b.submit(testAdmin, &world.Place{Owner: player, Name: typedBy(player)})
		}
	case 3, 4:
		id := world.TimerID(fmt.Sprint("t", len(b.ends)))
		call := b.run("", append(b.payment(), &world.Schedule{ID: id, Batch: "pay", Args: text})...)
		call.Args, b.timers = text, append(b.timers, id)
		b.submit(player.Actor(), call)
	case 5:
		due := &world.Group{Atomic: true}
		for _, id := range b.timers {
			if b.state.Timer(id).Version != 0 {
				due.Commands = append(due.Commands, b.run(id, b.payment()...))
			}
		}
		b.submit(world.System, due)
	}
}

// newBank plays in the formats given, in turn. Ada is erased halfway, and Bo near the end.
func newBank(t *testing.T, seed uint64, formats [2]rules.Format) *bank {
	b := &bank{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, state: projections.NewState()}
	b.stamp = rules.Stamp{Format: formats[0], Time: world.TimeOf(time.Now().Add(-time.Hour))}
	b.submit(world.System, &world.CreateWorld{ID: "bank"})
	deploy := []world.Command{script("pay", "pass")}
	for n := range vaults {
		b.gold[n] = goldInEach
		deploy = append(deploy, &world.Place{Within: vault(n).Key(), Name: "Vault", Data: goldOf(goldInEach)})
	}
	b.submit(testAdmin, &world.Group{Atomic: true, Commands: deploy})
	play := func(players ...world.PlayerID) {
		for range 8 {
			b.act(players[b.IntN(len(players))])
		}
	}
	play("ada", "bo", "cy")
	b.stamp.Format = formats[1]
	b.submit(testAdmin, &world.Erase{Person: world.Person{Player: "ada"}})
	play("bo", "cy")
	b.submit(testAdmin, &world.Erase{Person: world.Person{Player: "bo"}, Everything: formats[1] > rules.First})
	play("cy")
	return b
}

// backup is as a node writes it, without the text that erasures cover.
func (b *bank) backup() []byte {
	var tree eventlog.Tree
	var records []world.Record
	for _, event := range b.events {
		record := event.Seal([32]byte{})
		if b.state.ErasedAt(event.Change.About().Player, event.Seq) != 0 {
			record.Text = ""
		}
		tree.Add(record.Leaf)
		records = append(records, record)
	}
	var file bytes.Buffer
	err := backup.Write(&file, func(yield func(world.Record, error) bool) {
		for _, record := range records {
			yield(record, nil)
		}
	}, tree.Root())
	if err != nil {
		b.t.Fatal(err)
	}
	return file.Bytes()
}

// lastEnd returns the end of the last request that is whole at an event.
func (b *bank) lastEnd(at world.Seq) (end world.Seq) {
	for _, seq := range b.ends {
		if seq <= at {
			end = seq
		}
	}
	return end
}

func restoreUntil(t *testing.T, config Config, file []byte, until projections.Moment, paused bool) Restored {
	t.Helper()
	restored, err := RestoreWith(t.Context(), config, bytes.NewReader(file), RestoreOptions{Until: &until, Paused: paused})
	if err != nil {
		t.Fatalf("until %+v: %v", until, err)
	}
	return restored
}

// examine checks a stopped node as an auditor would: an erasure covers all text that is missing, none
// is left of the players given, and a replay gives the same views. It then lends those to check.
func examine(t *testing.T, config Config, erased []world.PlayerID, check func(*projections.View)) {
	t.Helper()
	err := WithStore(config, func(store *projections.Store) error {
		return store.Read(func(view *projections.View) error {
			replayed := projections.NewState()
			for record, err := range view.Records(t.Context()) {
				event, openErr := record.Open()
				if err != nil || openErr != nil {
					t.Fatal(err, openErr)
				}
				if event.Erased && view.ErasedAt(event.Change.About().Player, event.Seq) == 0 {
					t.Errorf("no erasure covers event %d", event.Seq)
				}
				if slices.ContainsFunc(erased, func(p world.PlayerID) bool { return strings.Contains(record.Text, typedBy(p)) }) {
					t.Errorf("event %d has erased text", event.Seq)
				}
				replayed.Fold(&event)
			}
			expect(t, "the digest of a replay", replayed.Digest(), view.Digest())
			for _, player := range erased {
				expect(t, "the cities of "+string(player), view.Player(player).Cities, 0)
			}
			check(view)
			return nil
		})
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestARestoreUntilAnyEventKeepsWholeRequests(t *testing.T) {
	t.Parallel()
	for seed, formats := range [][2]rules.Format{{rules.First, rules.First}, {rules.First, rules.Newest}, {rules.Newest, rules.Newest}} {
		t.Run(fmt.Sprint("seed ", seed, " formats ", formats), func(t *testing.T) {
			t.Parallel()
			b := newBank(t, uint64(seed), formats)
			file := b.backup()
			for _, event := range b.events {
				config, paused := Config{Dir: "/data", FS: vfs.NewMem()}, b.IntN(2) == 0
				restored := restoreUntil(t, config, file, projections.Moment{Seq: event.Seq}, paused)
				last, best := restored.Last.Seq, b.lastEnd(event.Seq)
				// An unsure cut gives up no more than the millisecond that it is in.
				mayBeEarly := restored.Unsure && event.Format == 0 && b.events[last].Time == event.Time
				if !slices.Contains(b.ends, last) || last > best || last < best && !mayBeEarly {
					t.Errorf("it stopped at %d (unsure: %t), and requests end at %v", last, restored.Unsure, b.ends)
				}
				examine(t, config, []world.PlayerID{"ada", "bo"}, func(view *projections.View) {
					expect(t, "paused", view.Settings().Paused, paused)
					expect(t, "the gold", goldInVaults(t, view), min(int(last)-1, 1)*vaults*goldInEach)
				})
				if t.Failed() {
					t.Fatalf("that was until event %d", event.Seq)
				}
			}
		})
	}
}

func goldInVaults(t *testing.T, view *projections.View) (sum int) {
	for n := range vaults {
		var data struct {
			Gold int `json:"gold"`
		}
		if err := world.Unmarshal([]byte(view.City(vault(n)).Data.OrEmpty()), &data); err != nil {
			t.Fatal(err)
		}
		sum += data.Gold
	}
	return sum
}

func TestARestoreUntilATimeKeepsAllOfThatMillisecond(t *testing.T) {
	t.Parallel()
	b := newBank(t, 7, [2]rules.Format{rules.First, rules.First})
	file := b.backup()
	for i, event := range b.events {
		if i+1 == len(b.events) || b.events[i+1].Time != event.Time {
			config := Config{Dir: "/data", FS: vfs.NewMem()}
			expect(t, "the last event", restoreUntil(t, config, file, projections.Moment{Time: event.Time}, false).Last.Seq, event.Seq)
			err := WithStore(config, func(store *projections.Store) error {
				expect(t, "the format has risen", store.Format() > 1, false)
				return nil
			})
			expect(t, "the error", err, nil)
		}
	}
}

func TestAPausedRestoreOfTheFirstFormatStartsPaused(t *testing.T) {
	t.Parallel()
	b, heir := newBank(t, 7, [2]rules.Format{rules.First, rules.First}), newNode(t, "heir")
	if _, err := RestoreWith(t.Context(), heir.config, bytes.NewReader(b.backup()), RestoreOptions{Paused: true}); err != nil {
		t.Fatal(err)
	}
	heir.cutPower(t)
	expect(t, "a player's write", outcome(heir.launch(t).once(t, ada, &world.Place{Name: "Oakford"})), string(world.Paused))
	expect(t, "the directory's format", heir.storage.Dir.Format(), int(rules.Newest))
}

func TestStepsThatARestoreCutsGoOn(t *testing.T) {
	t.Parallel()
	original := newNode(t, "n1").launch(t)
	original.gatherCrowd(t)
	before := original.seq(t, Freshness{})
	var halfway world.Seq
	var unfinished []byte
	original.holdHalfway(t, func(world.Result) { halfway, unfinished = original.seq(t, Freshness{}), original.backup(t) })
	original.assertSeesBothEnd(t)
	finished := original.backup(t)

	for name, c := range map[string]struct {
		file  []byte
		until world.Seq
	}{
		"before an erasure that has ended":   {finished, before},
		"before an erasure that is halfway":  {unfinished, before},
		"halfway, in a backup that ends so":  {unfinished, halfway},
		"halfway, in a backup that has more": {finished, halfway},
	} {
		t.Run(name, func(t *testing.T) {
			heir := newNode(t, "heir")
			restored := restoreUntil(t, heir.config, c.file, projections.Moment{Seq: c.until}, true)
			expect(t, "the last event", restored.Last.Seq, c.until)
			heir.cutPower(t)
			if restored.End > c.until {
				examine(t, heir.config, []world.PlayerID{"ada"}, func(*projections.View) {})
			}
			if c.until == halfway {
				heir.launch(t).assertSeesBothEnd(t)
			}
		})
	}
}

func TestARestoreUntilKeepsAccessEndedAndNamesWhatItUndoes(t *testing.T) {
	t.Parallel()
	original, heir := newNode(t, "n1").launch(t), newNode(t, "heir")
	original.must(t, testAdmin, &world.Configure{Patch: `{"logins":{"x":{"issuer":"https://example.com","audiences":["a"]}}}`})
	login := world.Login{Player: "cy", Provider: "x", Identity: strings.Repeat("ab", world.IdentityBytes)}
	good, guest := original.must(t, testAdmin, &world.LinkLogin{Login: login}).Seq, world.PlayerID("guest:1").Actor()
	for _, command := range []world.Command{
		&world.RevokeTokens{Holder: guest, Device: true},
		&world.RevokeTokens{Holder: guest},
		&world.Configure{Patch: `{"tokens_not_before":"2020-01-02T03:04:05.5+01:00"}`},
		&world.SetBan{Person: world.Person{Player: "ada"}, Banned: true},
		&world.SetBan{Person: world.Person{Player: "bo"}, Banned: true},
		&world.SetBan{Person: world.Person{Player: "bo"}},
		&world.UnlinkLogins{Person: world.Person{Player: "cy"}, Provider: "x"},
	} {
		original.must(t, testAdmin, command)
	}
	r := restoreUntil(t, heir.config, original.backup(t), projections.Moment{Seq: good}, false)
	expect(t, "the report", fmt.Sprint(r.Revoked, r.TokensNotBefore, r.Unbanned, r.Relinked), "[player:guest:1] true [ada] [cy]")
	examine(t, heir.config, nil, func(view *projections.View) {
		expect(t, "the device is retired", view.Revocation(guest).DeviceRetired, true)
		expect(t, "tokens_not_before", view.Settings().TokensNotBefore.UTC().Format(time.RFC3339Nano), "2020-01-02T02:04:05.5Z")
		expect(t, "ada is banned", view.Player("ada").Banned, false)
	})
}
