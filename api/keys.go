package api

// lastingKey returns the key of 32 bytes for a purpose. It is the same on every
// node, and stays the same when the secret is rotated. The error is a rejection.
func (c *call) lastingKey(purpose string) ([]byte, error) {
	return c.server.secret.Derive(purpose), nil
}
