// Package scripting groups the five packages that run batches. It has no code.
//
// A script never runs in the state machine. The leader runs it, and proposes the
// commands that it made with the versions of all that it read. The rules apply
// those commands only if the versions still hold. For what a script saw of an
// uncommitted proposal, a hash of the content stands in for the version.
//
//   - runner takes a call, or the timers that are due, from the first run to the commit,
//     and runs a script again if what it read has changed. Contending calls run on each
//     other's proposals, and calls that wait for a worker share a round trip to it. It reaches
//     the log only through its interface Node. It also runs read-only batches, on any node.
//   - drafts makes one run of a script on one moment of the world. It declares the
//     methods of ctx and carries them out, and returns a draft: what the script read,
//     and the commands that it made.
//   - scripts runs Starlark in worker processes, under limits on time and memory. It
//     knows nothing of the world, and passes each call of ctx back to the draft.
//   - claims makes batches that use the same things take turns, so that few runs are wasted.
//   - deploys compiles a game's batches and modules into one atomic list of commands.
//
// runner imports the other four, deploys imports drafts, and drafts imports scripts and claims.
//
// To add a method to ctx, write it beside its kind in drafts, and give it a line in
// drafts/methods.go.
package scripting
