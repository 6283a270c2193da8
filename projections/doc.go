// Package projections folds events into views, keeps both in Pebble, and reads them.
//
// A [State] is the views at one event: the rules read it, and each event is
// folded into it. A [Writer] commits a State together with its events. A [View]
// is a State that stands still, for readers. Each projection has a file, which
// holds its rows, its fold and its reads.
//
// A fold decides nothing, and uses no clock, randomness, map order or floating
// point: the same events give the same rows on every node.
package projections
