package timers

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/support/connect"
)

const (
	shownArgs = 60   // characters in a row of the table
	tableRows = 1000 // that are aligned with each other, and so held in memory
)

type listCommand struct {
	Filter filterFlags `embed:""`
	JSON   bool        `name:"json" help:"Print JSON, with the whole arguments, instead of a table."`
	connect.Flags
}

func (*listCommand) Help() string {
	return `Pending timers come first, and then those that have failed, each by due time. The leader's log has the traceback of a failure.

Example:

  cadastre timers list --state failed --batch arrive`
}

func (c *listCommand) Run(ctx context.Context) error {
	cluster, err := c.Client()
	if err != nil {
		return err
	}
	out, write := bufio.NewWriter(os.Stdout), writeTable
	if c.JSON {
		write = writeJSON
	}
	err = write(out, cluster.Timers(ctx, c.Filter.filter(), client.Linearizable()))
	return cmp.Or(err, out.Flush())
}

// writeJSON writes an array with a line for each timer. After an error it is left open.
func writeJSON(out *bufio.Writer, timers iter.Seq2[client.Timer, error]) error {
	before, end := "[\n", "[]\n"
	for timer, err := range timers {
		line, marshalErr := json.Marshal(timer)
		if err := cmp.Or(err, marshalErr); err != nil {
			return err
		}
		fmt.Fprintf(out, "%s  %s", before, line)
		before, end = ",\n", "\n]\n"
	}
	_, err := out.WriteString(end)
	return err
}

func writeTable(out *bufio.Writer, timers iter.Seq2[client.Timer, error]) error {
	table, rows := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), 0
	fmt.Fprintln(table, "ID\tSTATE\tDUE\tBATCH\tPLAYER\tCODE\tARGS")
	for timer, err := range timers {
		if err != nil {
			return err
		}
		args := fmt.Sprintf("%.*s", shownArgs, timer.Args)
		if len(args) < len(timer.Args) {
			args += "…"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", cell(timer.ID), timer.State, timer.Due.Format("2006-01-02T15:04:05.000Z07:00"),
			cell(timer.Batch), cell(timer.Player), cell(string(timer.Code)), cell(args))
		if rows++; rows%tableRows == 0 {
			if err := table.Flush(); err != nil {
				return err
			}
		}
	}
	return table.Flush()
}

// cell keeps what a player typed from acting on the terminal.
func cell(text string) string {
	return strings.Map(func(r rune) rune {
		if strconv.IsPrint(r) {
			return r
		}
		return '\uFFFD'
	}, cmp.Or(text, "-"))
}
