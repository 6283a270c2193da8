package world

import "time"

// A Seq numbers an event. Events count from 1, without gaps.
type Seq uint64

// Time is in milliseconds since 1970. An event's is log time: the leader's stamp, or
// the time of the event before if that is later.
type Time int64

// TimeOf returns t to the millisecond.
func TimeOf(t time.Time) Time { return Time(t.UnixMilli()) }

// Add returns t+d, to the millisecond.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Milliseconds()) }

// UTC returns t on the calendar.
func (t Time) UTC() time.Time { return time.UnixMilli(int64(t)).UTC() }

// MarshalText writes t as RFC 3339 does, with three decimals.
func (t Time) MarshalText() ([]byte, error) { return t.appendText(nil), nil }

func (t Time) appendText(b []byte) []byte { return t.UTC().AppendFormat(b, "2006-01-02T15:04:05.000Z") }
