package main

import (
	"bytes"
	"html/template"
	"os"
	"slices"
)

// The chart's measures, in pixels.
const (
	lineHeight = 22
	longestBar = 480
	barsStart  = 170
)

var chartTemplate = template.Must(template.New("chart").Parse(
	`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 740 {{.Height}}" width="740" font-family="sans-serif" font-size="13" fill="#222" role="img">
<title>Successful operations a second</title>
<rect width="100%" height="100%" fill="#fff"/>
{{range .Lines}}<g transform="translate(0 {{.Y}})">
{{- if .Value -}}
<text x="{{$.BarsStart}}" dx="-8" y="14" text-anchor="end">{{.Label}}</text><rect x="{{$.BarsStart}}" y="1" width="{{.Length}}" height="17" fill="{{.Colour}}"/><text x="{{$.BarsStart}}" dx="{{.Length}}" y="14" transform="translate(6 0)">{{.Value}}</text>
{{- else -}}
<text x="12" y="14" font-weight="bold">{{.Label}}</text>
{{- end -}}
</g>
{{end}}<text x="12" y="{{.Height}}" dy="-10" font-size="11" fill="#666">Successes a second; longer is better. Each group has its own scale. {{.Machine}}.</text>
</svg>
`))

// A chartLine is a bar or, with no value, the heading of a group of bars.
type chartLine struct {
	Y, Length            int
	Label, Value, Colour string
}

// draw writes the rates as groups of bars, with Cadastre's first in each.
func (r *report) draw(path string) error {
	var lines []chartLine
	y, work := 0, ""
	var rates []*figure
	for _, row := range r.Rows {
		rates = append(rates, row.Figures...)
	}
	rates = slices.DeleteFunc(rates, func(f *figure) bool { return f.Unit != perSecond })
	for _, f := range rates {
		colour := "#a9b1ba"
		if f.Work != work {
			work, colour = f.Work, "#1f6fb5"
			y += lineHeight / 2
			lines = append(lines, chartLine{Y: y, Label: work})
			y += lineHeight
		}
		best := 1.0
		for _, other := range rates {
			if other.Work == work {
				best = max(best, other.Median)
			}
		}
		lines = append(lines, chartLine{y, int(f.Median / best * longestBar), f.Subject, number(f.Median), colour})
		y += lineHeight
	}
	var svg bytes.Buffer
	if err := chartTemplate.Execute(&svg, map[string]any{"Lines": lines, "Height": y + 2*lineHeight, "BarsStart": barsStart, "Machine": r.Rows[0].Machine}); err != nil {
		return err
	}
	return os.WriteFile(path, svg.Bytes(), 0o644)
}
