package api

import "example.com/cadastre/eventlog/world"

// The bodies that a plainReader takes. A member that is missing here only sends its body to the JSON library.

func (p *placement) readPlain(r *plainReader, name string) {
	switch name {
	case "name":
		p.Name = r.text()
	case "data":
		p.Data = r.document()
	case "private":
		p.Private = r.document()
	case "owner":
		p.Owner = new(world.PlayerID(r.text()))
	default:
		r.giveUp()
	}
}

func (p *cityPatch) readPlain(r *plainReader, name string) {
	switch name {
	case "data":
		p.Data = r.document()
	case "private":
		p.Private = r.document()
	default:
		r.giveUp()
	}
}

func (s *statsReport) readPlain(r *plainReader, name string) {
	switch name {
	case "player":
		s.Player = new(world.PlayerID(r.text()))
	case "deltas":
		s.Deltas = r.counters()
	case "values":
		s.Values = r.counters()
	case "client":
		s.Client = new(r.text())
	case "n":
		s.N = new(r.unsigned())
	default:
		r.giveUp()
	}
}

// A list is plain if it holds only reports, and is not atomic.
func (l *listBody) readPlain(r *plainReader, name string) {
	if name != "commands" {
		r.giveUp()
	}
	l.Commands = commandList{}
	var item listedReport
	r.each('[', ']', func() {
		item = listedReport{}
		r.object(&item)
		command, err := item.command()
		if l.Commands = append(l.Commands, command); err != nil || item.Op != "stats" || len(l.Commands) > world.MaxCommands {
			r.giveUp()
		}
	})
}

func (l *listedReport) readPlain(r *plainReader, name string) {
	if name == "op" {
		l.Op = r.text()
	} else {
		l.statsReport.readPlain(r, name)
	}
}
