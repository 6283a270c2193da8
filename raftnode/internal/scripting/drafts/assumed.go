package drafts

import (
	"slices"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/scripting/claims"
	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

// Contents are those of cities and records, each named by a read with no version.
type Contents map[world.Read]world.Content

// assume puts what uncommitted runs will leave into the overlay.
//
// The versions stay those of the state. A list of records shows them, and rightly: the
// version of its range holds only if no write to those records has been committed since.
func (d *Draft) assume() {
	if len(d.Assumed) == 0 {
		return
	}
	d.hashes = make(map[world.Read]string, len(d.Assumed))
	for thing, content := range d.Assumed {
		if d.overlay.Assume(thing, content) {
			d.hashes[thing] = content.Hash()
		}
	}
}

// readAllAssumed has the rules check what was assumed and not read, as it may
// have shown in a map or a refusal. Nothing uncommitted then reaches a caller.
func (d *Draft) readAllAssumed() {
	for thing, hash := range d.hashes {
		thing.ContentHash = hash
		if !slices.Contains(d.Reads, thing) {
			d.Reads = append(d.Reads, thing)
		}
	}
}

// versionToShow hides the version of what is assumed. It stays hidden after the run's own
// write, as the run before may have been shown the same guess at the next Seq.
func (d *Draft) versionToShow(thing world.Read, version world.Seq) world.Seq {
	if _, assumed := d.hashes[thing]; assumed {
		return scripts.UnknownVersion
	}
	return version
}

// noteLeaves leaves out what appeared, went or changed hands, which cannot be assumed.
func (d *Draft) noteLeaves() {
	d.Leaves = Contents{}
	for thing, use := range d.Needs {
		if use != claims.Reads|claims.Writes {
			continue
		}
		before, existed := d.base.Content(thing)
		if after, exists := d.overlay.Content(thing); existed && exists && after.Owner == before.Owner {
			d.Leaves[thing] = after
		}
	}
}

// NeedsOfNamed returns the needs of a run that reads and writes just the cities that its arguments name.
func NeedsOfNamed(args world.JSON) claims.Needs {
	needs := claims.Needs{}
	for _, spot := range CitiesNamed(args) {
		needs[ofCity(spot)] = claims.Reads | claims.Writes
	}
	return needs
}
