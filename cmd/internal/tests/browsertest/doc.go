// Package browsertest holds only tests: the web app in headless Chromium and the JavaScript client in
// Node, both against real nodes. They skip where the program is missing, unless CADASTRE_REQUIRE_BROWSER=1.
package browsertest
