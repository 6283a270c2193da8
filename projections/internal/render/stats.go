package render

import (
	"math/big"

	"github.com/go-json-experiment/json"

	"example.com/cadastre/eventlog/world"
)

// Stats appends the view of the stats as of an event. It shows the totals that
// the settings declare, and the figures that they derive from those.
func Stats(b []byte, settings *world.Settings, seq world.Seq, players *big.Int, totals map[string]*big.Int, withPrivate bool) ([]byte, error) {
	shows := func(stat string) bool { return withPrivate || !settings.Stats[stat].Private }
	view := struct {
		Seq     world.Seq          `json:"seq"`
		Players int64              `json:"players"`
		Totals  map[string]string  `json:"totals"`
		Derived map[string]float64 `json:"derived"`
	}{seq, players.Int64(), map[string]string{}, map[string]float64{}}
	for name, total := range totals {
		if _, declared := settings.Stats[name]; declared && shows(name) {
			view.Totals[name] = total.String()
		}
	}
	for name, figure := range settings.Derived {
		if !shows(figure.Of) || !shows(figure.Per) {
			continue
		}
		divisor := players
		if figure.Per != "" {
			divisor = totals[figure.Per]
		}
		view.Derived[name] = 0
		if divisor != nil && divisor.Sign() != 0 { // Before event 1 there are no totals.
			view.Derived[name], _ = new(big.Rat).SetFrac(totals[figure.Of], divisor).Float64()
		}
	}
	text, err := json.Marshal(&view, json.Deterministic(true))
	return append(b, text...), err
}
