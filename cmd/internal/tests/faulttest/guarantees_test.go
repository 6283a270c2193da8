package faulttest

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const root = "../../../.."

var (
	declaredTest = regexp.MustCompile(`(?m)^func ((?:Test|Fuzz|Benchmark)\w+)\(`)
	namedTest    = regexp.MustCompile(`\b(?:Test|Fuzz|Benchmark)[A-Z]\w+`)
)

func declaredTests(t *testing.T) map[string]bool {
	declared := map[string]bool{}
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		for _, match := range declaredTest.FindAllSubmatch(source, -1) {
			declared[string(match[1])] = true
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return declared
}

func TestEveryPromiseNamesATestThatExists(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(root, "docs", "guarantees.md"))
	if err != nil {
		t.Fatal(err)
	}
	declared := declaredTests(t)
	for _, name := range namedTest.FindAllString(string(page), -1) {
		if !declared[name] {
			t.Errorf("docs/guarantees.md names %s, and there is no such test", name)
		}
	}
	promises, inTable := 0, false
	for line := range strings.Lines(string(page)) {
		isRow := inTable && strings.HasPrefix(line, "| ")
		inTable = strings.HasPrefix(line, "| Promise |") || inTable && strings.HasPrefix(line, "|")
		if !isRow {
			continue
		}
		if promises++; !namedTest.MatchString(line) {
			t.Errorf("no test stands behind %s", line)
		}
	}
	if promises == 0 {
		t.Error("docs/guarantees.md has no table of promises")
	}
}
