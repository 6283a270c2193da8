package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

// A report holds the latest result of each row, from one run or several.
type report struct {
	Rows []*result `json:"rows"`
}

// A result is what one row found, with what is needed to repeat it.
type result struct {
	Name string `json:"name"`
	setting
	Figures  []*figure `json:"figures"`
	Verdicts []verdict `json:"verdicts"`
}

// A setting is what the rows of one run have in common.
type setting struct {
	Command  string   `json:"command"`
	Date     string   `json:"date"`
	Machine  string   `json:"machine"`
	Versions []string `json:"versions"`
}

// A figure is one subject's result at one kind of work.
type figure struct {
	Work    string   `json:"work"`
	Subject string   `json:"subject"`
	Unit    string   `json:"unit"`
	Median  float64  `json:"median"`
	Samples []sample `json:"samples"`
}

// A sample is one turn's result.
type sample struct {
	Value   float64 `json:"value"`
	Failed  int     `json:"failed"`
	CatchUp float64 `json:"catch_up_seconds"` // counted in Value
	Usage   usage   `json:"usage,omitzero"`
}

// record adds a sample to a figure of the row being run, and returns that figure.
func (l *lab) record(work, subject, unit string, s sample) *figure {
	logf("%s: %s, %s: %s %s", l.row.Name, work, subject, number(s.Value), unit)
	i := slices.IndexFunc(l.row.Figures, func(f *figure) bool { return f.Work == work && f.Subject == subject })
	if i < 0 {
		i, l.row.Figures = len(l.row.Figures), append(l.row.Figures, &figure{Work: work, Subject: subject, Unit: unit})
	}
	f := l.row.Figures[i]
	f.Samples = append(f.Samples, s)
	f.Median = median(f.each(func(s sample) float64 { return s.Value }))
	return f
}

func (f *figure) each(measure func(sample) float64) (values []float64) {
	for _, s := range f.Samples {
		values = append(values, measure(s))
	}
	return values
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// A goal is a bound on a value. The zero goal is none.
type goal struct {
	AtLeast float64 `json:"at_least,omitzero"`
	AtMost  float64 `json:"at_most,omitzero"`
}

func atLeast(bound float64) goal { return goal{AtLeast: bound} }
func atMost(bound float64) goal  { return goal{AtMost: bound} }

func (g goal) String() string {
	switch {
	case g.AtLeast != 0:
		return fmt.Sprint("≥ ", g.AtLeast)
	case g.AtMost != 0:
		return fmt.Sprint("≤ ", g.AtMost)
	}
	return ""
}

// A verdict holds a value against its goal.
type verdict struct {
	Measure string   `json:"measure"`
	Value   *float64 `json:"value"` // nil if a peer was left out
	Unit    string   `json:"unit"`
	Target  goal     `json:"target,omitzero"`
	Outcome string   `json:"outcome,omitzero"` // "met", "missed" or "not run"
}

// judge adds a verdict to the row being run.
func (l *lab) judge(measure string, value *float64, unit string, target goal) {
	v := verdict{Measure: measure, Value: value, Unit: unit, Target: target}
	switch {
	case value == nil:
		v.Outcome = "not run"
	case target == goal{}:
	case *value < target.AtLeast, target.AtMost != 0 && *value > target.AtMost:
		v.Outcome = "missed"
	default:
		v.Outcome = "met"
	}
	l.row.Verdicts = append(l.row.Verdicts, v)
}

// put takes in a result, in place of any earlier one of its row.
func (r *report) put(latest *result) {
	r.Rows = append(slices.DeleteFunc(r.Rows, func(old *result) bool { return old.Name == latest.Name }), latest)
	names := rowNames()
	slices.SortStableFunc(r.Rows, func(a, b *result) int { return slices.Index(names, a.Name) - slices.Index(names, b.Name) })
}

// mergeReports reads saved reports, of which the later ones prevail.
func mergeReports(paths ...string) (merged report, err error) {
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return merged, err
		}
		var saved report
		if err := json.Unmarshal(content, &saved); err != nil || len(saved.Rows) == 0 {
			return merged, errors.Join(fmt.Errorf("%s holds no results of this command", path), err)
		}
		for _, row := range saved.Rows {
			merged.put(row)
		}
	}
	return merged, nil
}

// saveResult puts a result into the report in a file, which need not exist yet.
func saveResult(path string, latest *result) error {
	saved, err := mergeReports(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	saved.put(latest)
	content, err := json.MarshalIndent(saved, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(content, '\n'), 0o644)
}
