package drafts

import (
	"strings"
	"testing"

	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

// Stored scripts pass arguments by position, so to reorder the fields of a struct would break them.
func TestReleasedMethodsKeepTheirParameters(t *testing.T) {
	offered := map[string]string{}
	for _, m := range Methods() {
		offered[m.Name] = strings.Join(m.Parameters, " ")
	}
	for name, want := range map[string]string{
		"city": "key", "map": "key", "cities": "player? after? limit?", "stats": "player?",
		"clan": "id? player? after? limit?", "can": "key right player?",
		"place": "key name data? private? acl? owner?", "edit": "key name? data? private?", "remove": "key",
		"transfer": "key owner", "set_acl": "key read? write? manage?", "add_stats": "deltas? player? values?",
		"schedule": "seconds batch args? player?", "cancel": "id", "reject": "code detail?",
		"record": "collection key", "records": "collection prefix? owner? reverse? after? limit?",
		"put": "collection key data owner? acl?", "delete": "collection key",
		"leaderboard": "stat period? of? around? after? limit?",
		"found_clan":  "id leader?", "add_member": "clan player?", "expel": "clan player?", "name_leader": "clan player?",
	} {
		added, kept := strings.CutPrefix(offered[name]+" ", want+" ")
		if !kept || strings.Count(added, "?") != len(strings.Fields(added)) {
			t.Errorf("ctx.%s takes %q; want %q, and after those only optional parameters", name, offered[name], want)
		}
	}
	if _, found := offered[scripts.UsedCity]; found {
		t.Errorf("scripts can call %s", scripts.UsedCity)
	}
}
