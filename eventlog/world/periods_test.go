package world

import (
	"testing"
	"time"
)

func TestPeriodsByName(t *testing.T) {
	sunday := TimeOf(time.Date(2027, time.January, 3, 23, 59, 59, 999e6, time.UTC))
	for _, c := range []struct {
		text string
		now  Time
		want string
	}{
		{"", sunday, ""},
		{"day", sunday, "2027-01-03"}, {"day", sunday + 1, "2027-01-04"}, {"last_day", sunday, "2027-01-02"},
		{"week", sunday, "2026-W53"}, {"Week", sunday + 1, "2027-W01"}, {"last_week", sunday + 1, "2026-W53"},
		{"month", sunday, "2027-01"}, {"last_month", sunday, "2026-12"},
		{"day", -1, "1969-12-31"}, {"week", -4 * dayMillis, "1969-W52"}, {"month", -1, "1969-12"},
		{"2026-w53", 0, "2026-W53"}, {"2028-02-29", 0, "2028-02-29"}, {"9999-12", 0, "9999-12"},
	} {
		if period, err := ParsePeriod(c.text, c.now); err != nil || period.String() != c.want {
			t.Errorf("%q at %v is %q, %v; want %q", c.text, c.now.UTC(), period, err, c.want)
		}
	}
	for _, text := range []string{"2027-W53", "2027-W00", "2027-W1", "2027-W01x", "2027-02-29", "2027-13", "2027", "last_", "year", " week"} {
		if period, err := ParsePeriod(text, sunday); err == nil {
			t.Errorf("%q was taken for %q", text, period)
		}
	}
}

func TestEveryDayIsInTheWeekAndTheMonthThatTheCalendarSays(t *testing.T) {
	for date := time.Date(1968, time.January, 1, 12, 0, 0, 0, time.UTC); date.Year() < 2040; date = date.AddDate(0, 0, 1) {
		for kind, begins := range map[PeriodKind]bool{Day: true, Week: date.Weekday() == time.Monday, Month: date.Day() == 1} {
			period := kind.At(TimeOf(date))
			parsed, err := ParsePeriod(period.String(), 0)
			if err != nil || parsed != period || begins != (period != kind.At(TimeOf(date)-dayMillis)) {
				t.Fatalf("%v is in %q, which reads as %q, %v", date, period, parsed, err)
			}
		}
	}
}
