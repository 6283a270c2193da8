package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// print writes the report as Markdown that also lines up in a terminal.
func (r *report) print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 0, ' ', 0)
	line := func(cells ...string) { fmt.Fprintf(table, "| %s \t|\n", strings.Join(cells, " \t| ")) }
	header := func(names ...string) {
		line(names...)
		line(slices.Repeat([]string{"---"}, len(names))...)
	}

	header("Measure", "Value", "Target", "Outcome")
	for _, row := range r.Rows {
		for _, v := range row.Verdicts {
			value := ""
			if v.Value != nil {
				value = number(*v.Value) + " " + v.Unit
			}
			line(v.Measure, value, v.Target.String(), v.Outcome)
		}
	}

	fmt.Fprintln(table)
	header("Work", "Subject", "Median", "Range", "Failed", "Catch-up", "Generator's cores", "Idle cores")
	for _, row := range r.Rows {
		for _, f := range row.Figures {
			line(f.cells()...)
		}
	}

	for _, note := range r.settings() {
		fmt.Fprintf(table, "\n%s\n", note)
	}
	return table.Flush()
}

func (f *figure) cells() []string {
	values, failed := f.each(func(s sample) float64 { return s.Value }), 0
	for _, s := range f.Samples {
		failed += s.Failed
	}
	typical := func(format string, measure func(sample) float64) string {
		if value := median(f.each(measure)); value != 0 {
			return fmt.Sprintf(format, value)
		}
		return ""
	}
	return []string{
		f.Work, f.Subject, number(f.Median) + " " + f.Unit, number(slices.Min(values)) + " to " + number(slices.Max(values)), fmt.Sprint(failed),
		typical("%.2f s", func(s sample) float64 { return s.CatchUp }),
		typical("%.2f", func(s sample) float64 { return s.Usage.GeneratorCores }),
		typical("%.2f", func(s sample) float64 { return s.Usage.IdleCores }),
	}
}

// settings says, once for each run, how its rows came about.
func (r *report) settings() (notes []string) {
	rowsOf := map[string][]string{}
	for _, row := range r.Rows {
		note := fmt.Sprintf("`%s`, on %s, with %s; %s.", row.Command, row.Date, row.Machine, strings.Join(row.Versions, "; "))
		if rowsOf[note] == nil {
			notes = append(notes, note)
		}
		rowsOf[note] = append(rowsOf[note], row.Name)
	}
	for i, note := range notes {
		notes[i] = strings.Join(rowsOf[note], ", ") + ": " + note
	}
	return notes
}

var english = message.NewPrinter(language.English)

func number(value float64) string {
	if value < 100 {
		return fmt.Sprintf("%.2f", value)
	}
	return english.Sprintf("%.0f", value)
}
