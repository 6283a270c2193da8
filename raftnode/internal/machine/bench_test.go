package machine

import (
	"fmt"
	"slices"
	"testing"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/rules"
)

// BenchmarkCostliestLists times the rules, the folds and the sealing of lists that
// cost as much as one may. The figures in rules/cost.go aim to keep them alike.
func BenchmarkCostliestLists(b *testing.B) {
	crowded := world.JSON(membersOf(6500, "0"))
	report := &world.Report{Player: "ada"}
	for stat := range 255 {
		report.Counters = append(report.Counters, world.Counter{Stat: fmt.Sprintf("s%04d", stat), Value: 1})
	}
	for name, command := range map[string]world.Command{
		"edits":     &world.Edit{Data: `{"z":1}`, Private: `{"z":1}`},
		"refusals":  &world.Edit{Data: objectOf(600), Private: objectOf(600)},
		"transfers": &world.Transfer{Owner: "bo"},
		"reports":   report,
	} {
		b.Run(name, func(b *testing.B) {
			state := projections.NewState()
			apply := func(command world.Command) {
				_, events := rules.Apply(state, rules.Stamp{Format: rules.Newest}, world.Request{Actor: world.System, Command: command})
				for i := range events {
					events[i].Seal([32]byte{})
				}
			}
			apply(&world.CreateWorld{Settings: world.JSON(`{"stats":` + membersOf(255, "{}") + `}`)})
			apply(&world.Place{Name: "Oakford", Data: crowded, Private: crowded})
			for b.Loop() {
				apply(&world.Group{Commands: slices.Repeat([]world.Command{command}, world.MaxCommands)})
			}
		})
	}
}
