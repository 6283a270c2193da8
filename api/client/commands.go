package client

import (
	"context"
	"fmt"
	"net/http"
)

// MaxCommands is how many commands one call may carry.
const MaxCommands = 1000

// A Command is one write among many sent together. Make one with [PlaceCommand]
// and its kin.
type Command struct{ body any }

type operation struct {
	Op  string `json:"op"`
	Key string `json:"key,omitzero"`
}

// PlaceCommand is [Client.Place] as a command.
func PlaceCommand(key string, city Placement) Command {
	return Command{struct {
		operation
		Placement
	}{operation{"place", key}, city}}
}

// EditCommand is [Client.Edit] as a command.
func EditCommand(key string, patch Patch) Command {
	return Command{struct {
		operation
		Patch
	}{operation{"edit", key}, patch}}
}

// RemoveCommand is [Client.Remove] as a command.
func RemoveCommand(key string) Command {
	return Command{operation{"remove", key}}
}

// TransferCommand is [Client.Transfer] as a command.
func TransferCommand(key, owner string) Command {
	return Command{struct {
		operation
		transfer
	}{operation{"transfer", key}, transferTo(owner)}}
}

// ReportCommand is [Client.Report] as a command.
func ReportCommand(report Report) Command {
	return Command{struct {
		operation
		Report
	}{operation{Op: "stats"}, report}}
}

// A Result is what became of one command: an acknowledgement or, if Err is not
// nil, a refusal.
type Result struct {
	Ack
	Err error
}

// Commands carries out up to [MaxCommands] commands in order, each by itself, and
// returns a result for each. It needs the role server or admin.
func (c *Client) Commands(ctx context.Context, commands []Command, options ...CallOption) ([]Result, error) {
	return c.commands(ctx, commands, false, options)
}

// Atomically is like [Client.Commands], but carries out all or none. The first
// refusal is the error of the call.
func (c *Client) Atomically(ctx context.Context, commands []Command, options ...CallOption) ([]Result, error) {
	return c.commands(ctx, commands, true, options)
}

func (c *Client) commands(ctx context.Context, commands []Command, atomic bool, options []CallOption) ([]Result, error) {
	if len(commands) == 0 {
		return nil, nil
	}
	body := struct {
		Commands []any `json:"commands"`
		Atomic   bool  `json:"atomic,omitzero"`
	}{make([]any, len(commands)), atomic}
	for i, command := range commands {
		body.Commands[i] = command.body
	}
	type outcome struct {
		Ack
		Error
	}
	answer, err := call[struct{ Results []outcome }](ctx, c, newWrite(http.MethodPost, "/v1/commands", body, options...))
	if err != nil {
		return nil, err
	}
	if len(answer.Results) != len(commands) {
		return nil, fmt.Errorf("the node answered %d commands with %d results", len(commands), len(answer.Results))
	}
	results := make([]Result, len(commands))
	for i, outcome := range answer.Results {
		results[i].Ack = outcome.Ack
		if outcome.Code != "" {
			results[i].Err = new(outcome.Error)
		}
	}
	return results, nil
}
