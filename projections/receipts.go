package projections

import "example.com/cadastre/eventlog/world"

// Receipts are filed by the day of their event, so that one range deletion a
// day forgets the old ones, and a live one is in one of two files.
func dayOf(t world.Time) uint64 { return uint64(int64(t) / world.ReceiptLifetime.Milliseconds()) }

func receiptsOf(day uint64) string { return receiptPrefix + ordered(day) }

// Receipt returns the receipt with the given id, unless it has expired by now.
func (s *State) Receipt(id string, now world.Time) (world.Receipt, bool) {
	for _, day := range []uint64{dayOf(now), dayOf(now) - 1} {
		if receipt, live := s.parseReceipt(s.get(receiptsOf(day)+id), now); live {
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
	if e.Receipt != nil {
		row := newRow().signed(int64(e.Time)).text(e.Receipt.Retry.Fingerprint)
		s.put(receiptsOf(dayOf(e.Time))+e.Receipt.Retry.ID, string(world.Encode(row, &e.Receipt.Answer)))
	}
}

// expireReceipts drops the files before yesterday's, when log time enters a new day.
func (s *State) expireReceipts(now world.Time) {
	if today := dayOf(now); s.seq > 0 && today > max(dayOf(s.time), 1) {
		s.drop(keyRange{receiptsOf(0), receiptsOf(today - 1)})
	}
}
