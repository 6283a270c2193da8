package projections

import (
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/digest"
	"example.com/cadastre/projections/internal/rows"
)

// The view of the receipts, which give a repeated request its first answer. They
// are keyed by the day of their event, so that one range deletion a day forgets
// the old ones, and a live one is under today or yesterday.
const (
	receiptPrefix = "r" // day, retry id
	clockDayKey   = "d" // see byClock
)

func dayOf(t world.Time) uint64 { return uint64(int64(t) / world.ReceiptLifetime.Milliseconds()) }

func receiptsOf(day uint64) string { return receiptPrefix + rows.Ordered(day) }

// While log time is ahead of the clock, it does not advance and so expires nothing. Receipts
// are then keyed by the clock's day plus byClock, and clockDayKey holds the last and the highest such day.
const byClock = 1 << 62

// Receipt returns the receipt with the given id, unless it has expired by now.
func (s *State) Receipt(id string, now world.Time) (world.Receipt, bool) {
	return s.findReceipt(id, now, dayOf(now), dayOf(now)-1)
}

// ReceiptByClock is Receipt for those that were made while log time was ahead of the clock.
//
// Deprecated: It is only for the node's rules.
func (s *State) ReceiptByClock(id string, clock world.Time) (world.Receipt, bool) {
	_, highest := s.clockDays()
	today := byClock + dayOf(clock)
	switch {
	case highest == 0 || dayOf(clock) > highest+1:
		return world.Receipt{}, false
	case dayOf(clock) < highest: // This clock is behind one that has made receipts.
		return s.findReceipt(id, clock, today, today-1, today+1, byClock+highest, byClock+highest-1)
	}
	return s.findReceipt(id, clock, today, today-1)
}

func (s *State) clockDays() (last, highest uint64) {
	row := rows.Reader(s.rows.Get(clockDayKey))
	last = row.Number()
	return last, max(last, row.Number())
}

func (s *State) findReceipt(id string, now world.Time, days ...uint64) (world.Receipt, bool) {
	for _, day := range days {
		if receipt, live := s.parseReceipt(s.rows.GetUnlessDropped(receiptsOf(day)+id), now); live {
			return receipt, true
		}
	}
	return world.Receipt{}, false
}

func (s *State) parseReceipt(text string, now world.Time) (receipt world.Receipt, live bool) {
	row := rows.Reader(text)
	if text == "" || world.Time(row.Signed()).Add(world.ReceiptLifetime) < now {
		return receipt, false
	}
	receipt.Retry.Fingerprint = row.Text()
	s.rows.Fail(world.Decode(string(row), &receipt.Answer))
	return receipt, true
}

// foldReceipts looks at every event, and reports whether its receipt is all that it holds.
func (s *State) foldReceipts(e *world.Event) bool {
	s.expireReceipts(e.Time)
	s.FoldReceipt(e)
	_, onlyReceipt := e.Change.(*world.NothingChanged)
	return onlyReceipt
}

// FoldReceipt stores the receipt of an event, if it has one. Fold does so too;
// this is for the rules, which know a request's answer only after its last fold.
//
// Deprecated: It is only for the node's rules. Use [State.Fold].
func (s *State) FoldReceipt(e *world.Event) {
	if e.Receipt == nil {
		return
	}
	made, day := e.Time, dayOf(e.Time)
	if clock := e.Receipt.Clock; clock != 0 {
		made, day = clock, byClock+dayOf(clock)
		last, highest := s.clockDays()
		if dayOf(clock) > last {
			s.rows.Drop(receiptsOf(byClock), receiptsOf(day-1))
		}
		s.rows.Put(clockDayKey, string(rows.New().Number(dayOf(clock)).Number(max(highest, dayOf(clock)))))
	}
	row := rows.New().Signed(int64(made)).Text(e.Receipt.Retry.Fingerprint)
	s.rows.Put(receiptsOf(day)+e.Receipt.Retry.ID, string(world.Encode(row, &e.Receipt.Answer)))
}

// expireReceipts drops the receipts from before yesterday, when log time enters a new day.
func (s *State) expireReceipts(now world.Time) {
	if today := dayOf(now); s.seq > 0 && today > max(dayOf(s.time), 1) {
		s.rows.Drop(receiptsOf(0), receiptsOf(today-1))
		if _, highest := s.clockDays(); highest != 0 && today > highest+1 {
			s.rows.Drop(receiptsOf(byClock), rows.PastPrefix(receiptPrefix))
			s.rows.Put(clockDayKey, "")
		}
	}
}

func (s *State) digestReceipts(d *digest.Hasher) {
	for dayAndID, row := range s.rows.Scan(receiptPrefix, "") {
		if receipt, live := s.parseReceipt(row, s.time); live {
			d.Fact("receipt", d.Fields().Text(dayAndID[8:]).Text(receipt.Retry.Fingerprint).Number(uint64(receipt.Answer.Seq)))
		}
	}
}
