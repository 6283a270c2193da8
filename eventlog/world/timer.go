package world

func init() {
	commands.add(13, &Schedule{})
	commands.add(14, &CancelTimer{})
	commands.add(15, &FailTimer{})
	commands.add(25, &RetryTimer{})

	changes.add(15, &TimerSet{})
	changes.add(16, &TimerCancelled{})
	changes.add(17, &TimerFailed{})
	changes.add(32, &TimerRetried{})
}

// A TimerID names a timer. Timers that are due together run in order of it.
type TimerID string

// Check reports why id cannot be a timer's.
func (id TimerID) Check() error { return checkID("the timer id", string(id)) }

// A Timer is a call of a batch that waits for its time.
type Timer struct {
	ID     TimerID  `json:"timer"`
	Due    Time     `json:"due"`
	Batch  string   `json:"script"`
	Player PlayerID `json:"player"` // for whom it runs
}

func (v *Timer) fields(c *codec) {
	text(c, 1, &v.ID)
	number(c, 2, &v.Due)
	text(c, 3, &v.Batch)
	text(c, 4, &v.Player)
}

// Schedule sets a timer. Without NamesPlayer it is for the player of the RunBatch that holds it.
//
// Deprecated: It is only for the node. To set a timer, call ctx.schedule in a batch.
type Schedule struct {
	ID          TimerID
	DelayMillis int64
	Batch       string
	Args        JSON
	NamesPlayer bool
	Player      PlayerID // may be nobody
}

// CancelTimer drops a timer: in a RunBatch one that is pending, and from an admin also one that has failed.
type CancelTimer struct{ ID TimerID }

// FailTimer stops a timer that is due and whose script failed or rejected it,
// provided that the script and all that it read are unchanged.
//
// Deprecated: It is only for the node.
type FailTimer struct {
	ID      TimerID
	Code    Code
	Version Seq // of the script
	Reads   []Read
}

func (*Schedule) command()    {}
func (*CancelTimer) command() {}
func (*FailTimer) command()   {}

func (v *Schedule) fields(c *codec) {
	text(c, 1, &v.ID)
	number(c, 2, &v.DelayMillis)
	text(c, 3, &v.Batch)
	text(c, 4, &v.Args)
	flag(c, 5, &v.NamesPlayer)
	text(c, 6, &v.Player)
}

func (v *CancelTimer) fields(c *codec) { text(c, 1, &v.ID) }

func (v *FailTimer) fields(c *codec) {
	text(c, 1, &v.ID)
	text(c, 2, &v.Code)
	number(c, 3, &v.Version)
	list(c, 4, &v.Reads, messageItem)
}

// TimerSet has the arguments as its text. A timer that fires leaves a BatchRan.
type TimerSet struct {
	Timer
	// Clock is the time from which the delay counts. Entries of format 1 leave it
	// out: theirs counts from the event's time.
	Clock Time `json:"clock,omitzero"`
}

// TimerCancelled has no text.
type TimerCancelled struct{ Timer }

// TimerFailed keeps only the code: a script's message may quote a player's text.
type TimerFailed struct {
	Timer
	Code Code `json:"code"`
	// Kept says that the timer waits to be retried or cancelled. Entries of format 1 drop it.
	Kept bool `json:"kept,omitzero"`
}

func (*TimerSet) Type() string       { return "timer_set" }
func (*TimerCancelled) Type() string { return "timer_cancelled" }
func (*TimerFailed) Type() string    { return "timer_failed" }
func (v *Timer) About() Subject      { return Subject{Player: v.Player} }

func (*TimerSet) erasedText() JSON { return `{"args":null,"erased":true}` }

func (v *TimerSet) fields(c *codec) {
	v.Timer.fields(c)
	number(c, 5, &v.Clock)
}

func (v *TimerFailed) fields(c *codec) {
	v.Timer.fields(c)
	text(c, 5, &v.Code)
	flag(c, 6, &v.Kept)
}

// RetryTimer makes a failed timer pending again, and due at once. The leader also
// sends it for a pending timer whose due time came from a clock that was ahead.
type RetryTimer struct{ ID TimerID }

func (*RetryTimer) command()          {}
func (v *RetryTimer) fields(c *codec) { text(c, 1, &v.ID) }

// TimerRetried has no text: the timer keeps its arguments.
type TimerRetried struct{ Timer }

func (*TimerRetried) Type() string { return "timer_retried" }
