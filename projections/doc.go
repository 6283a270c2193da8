// Package projections folds events into views, keeps both in Pebble, and reads them.
//
// A [State] is the views at one event: the rules read it, and each event is folded
// into it. A [Store] is the database of the log and the views, and a [View] is a
// State of it that does not change, for readers. A [Replay] folds a history outside a node.
//
// Each view has one file, which holds the keys of its rows, its reads, the events
// that it folds, and its facts in the digest. state.go lists the views. The files
// store*.go and replay.go join them to the internal packages, which do the rest.
//
// A view's keys begin with a lower-case letter, so that one range drops them all.
// The log has 'E' and 'T', the history index 'H', the node 'N', and the Store 'P'
// and 'V'. The comment beside a prefix says what follows it in a key. There a "/"
// is a zero byte, which no id holds, and numbers are big-endian.
//
// A fold decides nothing, and uses no clock, randomness, map order or floating
// point: the same events give the same rows on every node. This package must not
// know of rules, Raft or HTTP.
package projections
