// Package manualtest holds the manual to the program: it runs the commands of the
// README and the tutorial, and follows the links of every page.
//
// Without bash or curl it skips the commands, unless CADASTRE_REQUIRE_CURL=1. Without
// Node it passes over the JavaScript, unless CADASTRE_REQUIRE_BROWSER=1.
package manualtest
