package projections

// history is the index that trails the log.
type history struct{}

func startHistory(*Store) (*history, error) { return &history{}, nil }

func (*history) stop() {}
