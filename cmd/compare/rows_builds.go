package main

import "context"

// baseline is another build of Cadastre.
func (l *lab) baseline(nodes int) subject {
	return subject{withNodes("the baseline", nodes), "", func(ctx context.Context) (server, error) {
		own := l.Cadastre
		l.Cadastre = l.Baseline
		defer func() { l.Cadastre = own }()
		return l.startCadastre(ctx, nodes)
	}}
}

// baselineRow shows what a change costs.
func (l *lab) baselineRow(ctx context.Context) error {
	if l.Baseline == "" {
		logf("%s: left out, as no --baseline is given", l.row.Name)
		return nil
	}
	for _, work := range []struct {
		name  string
		nodes int
		enter func(subject) entrant
	}{
		{"Placements, one node", 1, func(s subject) entrant { return l.placing(s, l.place) }},
		{"Placements, three nodes", 3, func(s subject) entrant { return l.placing(s, l.place) }},
		{"Stat reports", 1, func(s subject) entrant { return l.reporting(s, l.report, 1) }},
	} {
		if err := l.contest(ctx, work.name, perSecond, work.enter(l.cadastre(work.nodes)), rival{work.enter(l.baseline(work.nodes)), atLeast(0.97)}); err != nil {
			return err
		}
	}
	return nil
}
