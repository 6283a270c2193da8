// Package generatedtest generates clients from a real node's /openapi.json, with
// the generators' default options, and uses them. It holds only tests.
package generatedtest
