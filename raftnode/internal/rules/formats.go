package rules

import "example.com/cadastre/eventlog/world"

// A Format names the rules by which an entry is decided. The rules of a format
// never change once it is released. All that differs between formats is asked
// of the methods in this file.
type Format byte

// The formats.
const (
	First  Format = 1
	second Format = 2
	Newest        = second
)

// A Stamp is what the leader gave an entry.
type Stamp struct {
	Format Format
	Time   world.Time // by the leader's clock, so it may lie before the last event's
}

// KeepsFailedTimers reports whether a timer that fails waits to be retried or
// cancelled, and whether the timers of a banned player wait.
func (f Format) KeepsFailedTimers() bool { return f > First }

// MeasuresByStamp reports whether delays and allowances run by the leader's
// clock, and not by log time, which a clock that ran ahead leaves in the future.
func (f Format) MeasuresByStamp() bool { return f > First }

// RecordsEveryN reports whether a report that changes no stat still records its n.
func (f Format) RecordsEveryN() bool { return f > First }

// WorksInSteps reports whether work that grows with the world is spread over entries.
func (f Format) WorksInSteps() bool { return f > First }

// RefusesDotNames reports whether "." and "..", which no URL can reach, are refused as new names.
func (f Format) RefusesDotNames() bool { return f > First }

// HashesDetails reports whether a receipt holds the wording of its refusals, and not only their codes.
func (f Format) HashesDetails() bool { return f <= First }

// SettlesEverySuccess reports whether a success that changes nothing leaves a receipt too.
func (f Format) SettlesEverySuccess() bool { return f > First }

// BoundsCost reports whether a list of commands ends at MaxRequestCost, and an entry at MaxEntryCost.
func (f Format) BoundsCost() bool { return f > First }

// MarksPrivateEdits reports whether an edit that changes only private says so, which hides it from strangers.
func (f Format) MarksPrivateEdits() bool { return f > First }

// HasModerators reports whether that role may ban a player.
func (f Format) HasModerators() bool { return f > First }

// KeepsClansLed reports whether the lead of a clan passes on from a player who is banned or erased.
func (f Format) KeepsClansLed() bool { return f > First }

// MarksNewLeaders reports whether a leader's leaving says that another takes over, which puts it among that player's events.
func (f Format) MarksNewLeaders() bool { return f > First }

// MarksRequests reports whether each event of a request but its last says that another follows, so that a restore can stop between requests.
func (f Format) MarksRequests() bool { return f > First }

// ChecksContent reports whether an entry can carry a read that is checked by its content.
func (f Format) ChecksContent() bool { return f > First }

// RespellsSettings reports whether an event holds the settings as firstSettings
// writes them. If not, it holds the merge of the stored text and the patch.
func (f Format) RespellsSettings() bool { return f <= First }
