package client_test

import (
	"encoding/json"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/eventlog/world"
)

func TestSettingsHaveAFieldForEverySetting(t *testing.T) {
	t.Parallel()
	admin := adminOf(startCluster(t, 1)[0].url)
	must(admin.PatchSettings(t.Context(), object{
		"paused": true, "max_timers_per_player": 1, "map_reads": "owners", "on_erase": "farewell",
		"stats":       object{"gems": client.StatSettings{Private: true}, "gold": client.StatSettings{Periods: client.Periods{Day: true, Month: true}, Clans: true}},
		"collections": object{"notes": client.CollectionSettings{Read: "anyone", PlayerWrites: true, MaxPerPlayer: new(0)}},
		"logins":      object{"id": client.ProviderSettings{Issuer: "https://id.example", Audiences: []string{"game"}}},
	}))
	settings := must(admin.Settings(t.Context()))
	want(t, settings.Stats["gold"].Periods, "{true false true}")
	want(t, must(world.ParseJSON(must(json.Marshal(settings)))), string(must(world.ParseJSON(settings.JSON))))
}
