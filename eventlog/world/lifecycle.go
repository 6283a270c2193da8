package world

func init() {
	commands.add(22, &Configure{})
	commands.add(23, &CreateWorld{})
	commands.add(24, &StartEpoch{})

	changes.add(29, &ConfigChanged{})
	changes.add(30, &WorldCreated{})
	changes.add(31, &EpochStarted{})
}

// Identity tells one world, and one line of its history, from every other.
type Identity struct {
	ID string `json:"world"` // outlives a restore
	// Epoch changes with each restore, after which sequence numbers are used again.
	Epoch string `json:"epoch"`
}

func (v *Identity) fields(c *codec) {
	text(c, 1, &v.ID)
	text(c, 2, &v.Epoch)
}

// CreateWorld is a world's first command.
//
// Deprecated: It is only for the node. A node creates its world when it first starts.
type CreateWorld struct {
	ID       string // random
	Settings JSON   // a merge patch of the defaults
}

// StartEpoch follows a restore.
//
// Deprecated: It is only for the node.
type StartEpoch struct {
	// Nonce is random, so that two restores of one backup get different epochs.
	Nonce string
}

// Configure applies a merge patch to the settings.
type Configure struct{ Patch JSON }

func (*CreateWorld) command() {}
func (*StartEpoch) command()  {}
func (*Configure) command()   {}

func (v *CreateWorld) fields(c *codec) {
	text(c, 1, &v.ID)
	text(c, 2, &v.Settings)
}

func (v *StartEpoch) fields(c *codec) { text(c, 1, &v.Nonce) }
func (v *Configure) fields(c *codec)  { text(c, 1, &v.Patch) }

// WorldCreated is event 1.
type WorldCreated struct {
	Identity
	Settings JSON `json:"settings"`
}

// EpochStarted is the first event after a restore.
type EpochStarted struct{ Identity }

// ConfigChanged holds the whole new settings, and the patch that led to them.
type ConfigChanged struct {
	Settings JSON `json:"settings"`
	Patch    JSON `json:"patch"`
}

func (*WorldCreated) Type() string  { return "world_created" }
func (*EpochStarted) Type() string  { return "epoch_started" }
func (*ConfigChanged) Type() string { return "config_changed" }

func (*WorldCreated) About() Subject  { return Subject{} }
func (*EpochStarted) About() Subject  { return Subject{} }
func (*ConfigChanged) About() Subject { return Subject{} }

func (v *WorldCreated) fields(c *codec) {
	v.Identity.fields(c)
	text(c, 3, &v.Settings)
}

func (v *ConfigChanged) fields(c *codec) {
	text(c, 1, &v.Settings)
	text(c, 2, &v.Patch)
}
