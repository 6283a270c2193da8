package projections

import "example.com/cadastre/eventlog/world"

// Receipts are filed by the day of their event, so that one range deletion a
// day forgets the old ones, and a live one is in one of two files.
func dayOf(t world.Time) uint64 { return uint64(int64(t) / world.ReceiptLifetime.Milliseconds()) }

func receiptsOf(day uint64) string { return receiptPrefix + ordered(day) }

// While log time stands ahead of the clock it would expire nothing. Receipts are
// then filed by the clock's day plus byClock, and clockDayKey holds the last such day.
const byClock = 1 << 62

// Receipt returns the receipt with the given id, unless it has expired by now.
func (s *State) Receipt(id string, now world.Time) (world.Receipt, bool) {
	return s.findReceipt(id, dayOf(now), now)
}

// ReceiptByClock is Receipt for those that were made while log time was ahead of the clock.
func (s *State) ReceiptByClock(id string, clock world.Time) (world.Receipt, bool) {
	if last := s.clockDay(); last == 0 || dayOf(clock) > last+1 {
		return world.Receipt{}, false
	}
	return s.findReceipt(id, byClock+dayOf(clock), clock)
}

func (s *State) clockDay() uint64 {
	row := rowReader(s.get(clockDayKey))
	return row.number()
}

func (s *State) findReceipt(id string, today uint64, now world.Time) (world.Receipt, bool) {
	for _, day := range []uint64{today, today - 1} {
		if receipt, live := s.parseReceipt(s.getUnlessDropped(receiptsOf(day)+id), now); live {
			return receipt, true
		}
	}
	return world.Receipt{}, false
}

func (s *State) parseReceipt(text string, now world.Time) (receipt world.Receipt, live bool) {
	row := rowReader(text)
	if text == "" || world.Time(row.signed()).Add(world.ReceiptLifetime) < now {
		return receipt, false
	}
	receipt.Retry.Fingerprint = row.text()
	s.source.fail(world.Decode(string(row), &receipt.Answer))
	return receipt, true
}

// FoldReceipt files the receipt of an event, if it has one. Fold does so too;
// this is for the rules, which know a request's answer only after its last fold.
func (s *State) FoldReceipt(e *world.Event) {
	if e.Receipt == nil {
		return
	}
	made, file := e.Time, dayOf(e.Time)
	if clock := e.Receipt.Clock; clock != 0 {
		made, file = clock, byClock+dayOf(clock)
		if dayOf(clock) > s.clockDay() {
			s.drop(keyRange{receiptsOf(byClock), receiptsOf(file - 1)})
		}
		s.put(clockDayKey, string(newRow().number(dayOf(clock))))
	}
	row := newRow().signed(int64(made)).text(e.Receipt.Retry.Fingerprint)
	s.put(receiptsOf(file)+e.Receipt.Retry.ID, string(world.Encode(row, &e.Receipt.Answer)))
}

// expireReceipts drops the files before yesterday's, when log time enters a new day.
func (s *State) expireReceipts(now world.Time) {
	if today := dayOf(now); s.seq > 0 && today > max(dayOf(s.time), 1) {
		s.drop(keyRange{receiptsOf(0), receiptsOf(today - 1)})
		if last := s.clockDay(); last != 0 && today > last+1 {
			s.drop(keyRange{receiptsOf(byClock), pastPrefix(receiptPrefix)})
			s.put(clockDayKey, "")
		}
	}
}
