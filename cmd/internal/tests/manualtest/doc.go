// Package manualtest holds the manual to the program: it runs the commands of the
// README and the tutorial, and follows the links of every page.
package manualtest
