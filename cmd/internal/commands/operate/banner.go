package operate

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"example.com/cadastre/raftnode"
)

const defaultURL = "http://127.0.0.1:7400"

// printBanner says where the node is, and gives commands that work as printed.
func (c *serveCommand) printBanner(node *raftnode.Node, url string) {
	var secret, target string
	if c.SecretFile != "" {
		secret = " --secret-file " + quote(c.SecretFile)
	} else if c.Data != defaultData {
		secret = " --data " + quote(c.Data)
	}
	if url != defaultURL {
		target = " --url " + quote(url)
	}
	program := invocation()

	fmt.Printf("\nCadastre is serving at %s (node %s, data in %s).\n\n", url, node.ID(), c.Data)
	if c.joins() {
		fmt.Printf("  See the cluster   %s cluster list%s%s\n\n", program, target, secret)
		return
	}
	fmt.Printf("  Open the map      %s/\n", url)
	fmt.Printf("  Read the world    curl %s\n", quote(url+"/v1/maps/Map"))
	fmt.Printf("  Get a token       TOKEN=$(%s token --player ada%s)\n", program, secret)
	fmt.Printf("  Found a city      curl %s -H \"Authorization: Bearer $TOKEN\" -d '{\"name\":\"Oakford\"}'\n\n", quote(url+"/v1/maps/Map"))
}

// invocation is how the user starts the program.
func invocation() string {
	if strings.Contains(os.Args[0], "go-build") {
		return "go run ./cmd/cadastre"
	}
	return quote(os.Args[0])
}

var plainWord = regexp.MustCompile(`^[\w./:,-]+$`)

// quote makes text one word in a shell.
func quote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
