package world

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// The limits of every world. Decisions depend on them, so they are constants.
const (
	MaxIDLength     = 64 // characters in the name of a player, clan, stat, client or batch
	MaxNameLength   = 128
	MaxDataBytes    = 64 << 10 // each of data and private, after patching
	MaxDataDepth    = 32
	MaxACLEntries   = 256
	MaxStats        = 256
	MaxCollections  = 256
	MaxClients      = 16 // remembered for each player
	MaxLogins       = 16 // linked to one player, and providers in the settings
	MaxReasonLength = 1000
	MaxCommands     = 1000
	MaxGridSide     = 100
	MaxSpots        = 100_000_000
	MaxAreaSide     = 100
	MaxTimerDelay   = 10 * 365 * 24 * time.Hour
	ReceiptLifetime = 24 * time.Hour
)

// checkLabel holds text to 1 to MaxIDLength characters, none a control character.
func checkLabel(what, text string) error {
	if err := checkLength(what, text, MaxIDLength); err != nil {
		return err
	}
	if strings.ContainsFunc(text, unicode.IsControl) {
		return Reject(Invalid, "%s %q holds a control character", what, text)
	}
	return nil
}

// checkID is checkLabel for text that also stands in a URL's path.
func checkID(what, id string) error {
	if err := checkLabel(what, id); err != nil {
		return err
	}
	if strings.Contains(id, "/") {
		return Reject(Invalid, "%s %q holds a slash", what, id)
	}
	return nil
}

func checkLength(what, text string, most int) error {
	if !utf8.ValidString(text) {
		return Reject(Invalid, "%s is not UTF-8", what)
	}
	if length := utf8.RuneCountInString(text); length < 1 || length > most {
		return Reject(Invalid, "%s has %d characters; it must have 1 to %d", what, length, most)
	}
	return nil
}

// CheckCityName reports why name cannot be a city's.
func CheckCityName(name string) error { return checkLength("name", name, MaxNameLength) }

// CheckBatchName reports why name cannot be a batch's.
func CheckBatchName(name string) error { return checkID("the batch's name", name) }

// CheckClientName reports why name cannot be that of a client that reports stats.
func CheckClientName(name string) error { return checkLabel("client", name) }

// CheckBanReason reports why text cannot be the reason of a ban.
func CheckBanReason(text string) error { return checkLength("reason", text, MaxReasonLength) }
