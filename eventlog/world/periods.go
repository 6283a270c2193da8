package world

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// A PeriodKind is a length of time by the calendar, in UTC.
type PeriodKind uint8

// The kinds of period. Rows store these numbers.
const (
	Day  PeriodKind = iota + 1
	Week            // from Monday, as in ISO 8601
	Month
)

var periodKindNames = []string{Day: "day", Week: "week", Month: "month"}

func (k PeriodKind) String() string { return periodKindNames[k] }

// Kept returns how many periods of this kind before the present one still have their leaderboards.
func (k PeriodKind) Kept() int { return [...]int{Day: 7, Week: 8, Month: 12}[k] }

// Stored returns how many periods of this kind a stat holds rows for: those that are kept,
// the present one, and one more, so that a report by a wrong clock displaces none of them.
//
// Deprecated: It is only for the node. Use [PeriodKind.Kept].
func (k PeriodKind) Stored() int { return k.Kept() + 2 }

// Periods are the kinds of period for which a stat's gains are ranked. In JSON they are a list of names.
type Periods struct{ Day, Week, Month bool }

// Has reports whether a kind is among them.
func (p Periods) Has(kind PeriodKind) bool {
	return [...]bool{Day: p.Day, Week: p.Week, Month: p.Month}[kind]
}

// Kinds returns them as a list, the shortest first.
func (p Periods) Kinds() []PeriodKind {
	return slices.DeleteFunc([]PeriodKind{Day, Week, Month}, func(kind PeriodKind) bool { return !p.Has(kind) })
}

// MarshalJSON writes a list such as ["day","week"].
func (p Periods) MarshalJSON() ([]byte, error) {
	var names []string
	for _, kind := range p.Kinds() {
		names = append(names, kind.String())
	}
	return json.Marshal(names)
}

// UnmarshalJSON reads a list of names, in any order.
func (p *Periods) UnmarshalJSON(text []byte) error {
	var names []string
	if json.Unmarshal(text, &names) != nil {
		return Reject(Invalid, `%.60s is not a list of periods such as ["day","week","month"]`, text)
	}
	for _, name := range names {
		if !slices.Contains(periodKindNames[Day:], name) {
			return Reject(Invalid, "periods holds %.40q; it may hold day, week and month", name)
		}
	}
	*p = Periods{slices.Contains(names, "day"), slices.Contains(names, "week"), slices.Contains(names, "month")}
	return nil
}

// A Period is one day, week or month. The zero Period stands for all time.
type Period struct {
	Kind   PeriodKind
	Number int64 // counted from the one that holds the start of 1970
}

const (
	dayMillis = 24 * 60 * 60 * 1000
	// The week that holds the start of 1970 began so many days before it.
	firstWeekLeadDays = 3
)

// At returns the period of this kind that holds a time.
func (k PeriodKind) At(t Time) Period {
	switch k {
	case Day:
		return Period{k, divideDown(int64(t), dayMillis)}
	case Week:
		return Period{k, divideDown(Day.At(t).Number+firstWeekLeadDays, 7)}
	default:
		year, month, _ := t.UTC().Date()
		return Period{k, int64(year-1970)*12 + int64(month-time.January)}
	}
}

func divideDown(n, by int64) int64 {
	if n%by < 0 {
		return n/by - 1
	}
	return n / by
}

// String returns a name such as 2030-05-17, 2030-W20 or 2030-05. That of all time is empty.
func (p Period) String() string {
	switch p.Kind {
	case Day:
		return Time(p.Number * dayMillis).UTC().Format(time.DateOnly)
	case Week:
		year, week := Time(p.Number * 7 * dayMillis).UTC().ISOWeek()
		return fmt.Sprintf("%04d-W%02d", year, week)
	case Month:
		return time.Unix(0, 0).UTC().AddDate(0, int(p.Number), 0).Format(monthLayout)
	}
	return ""
}

const monthLayout = "2006-01"

// ParsePeriod reads the name of a period. "day", "week" and "month" are those that
// hold now, and "last_day", "last_week" and "last_month" the ones before them. No text is all time.
func ParsePeriod(text string, now Time) (Period, error) {
	name, last := strings.CutPrefix(strings.ToLower(text), "last_")
	if kind := slices.Index(periodKindNames, name); kind > 0 {
		period := PeriodKind(kind).At(now)
		if last {
			period.Number--
		}
		return period, nil
	}
	period := cmp.Or(parseDate(Day, time.DateOnly, text), parseDate(Month, monthLayout, text), parseWeek(text))
	// Only a period that exists has the name that it was read from: week 53 of most years does not.
	if !strings.EqualFold(period.String(), text) {
		return Period{}, Reject(Invalid,
			"period is %.40q; it may be day, week, month, last_day, last_week, last_month, or one of the calendar such as 2030-05-17, 2030-W20 or 2030-05", text)
	}
	return period, nil
}

func parseDate(kind PeriodKind, layout, text string) Period {
	start, err := time.Parse(layout, text)
	if err != nil {
		return Period{}
	}
	return kind.At(TimeOf(start))
}

func parseWeek(text string) Period {
	var year, week int
	if _, err := fmt.Sscanf(strings.ToUpper(text), "%4d-W%2d", &year, &week); err != nil {
		return Period{}
	}
	// The 4th of January is always in week 1.
	return Week.At(TimeOf(time.Date(year, time.January, 4+7*(week-1), 0, 0, 0, 0, time.UTC)))
}
