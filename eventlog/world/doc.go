// Package world is Cadastre's vocabulary: the grid and its keys, the commands
// that callers send, the events that they leave, the rejections that they get,
// the limits on all of these, and their encodings.
//
// It does no I/O, reads no clock and decides nothing that depends on state.
//
// One file declares each family of commands and events: their types, their stored
// fields, and at its top the numbers under which they are stored.
package world
