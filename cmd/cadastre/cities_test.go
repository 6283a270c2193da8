package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

// standing describes each city of a world in a line, in sorted order.
func standing(t *testing.T, node *harness.Node) (lines []string) {
	t.Helper()
	for city, err := range node.Client().Cities(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, fmt.Sprintf("%v %q %q %s %s %v", city.Position, city.Owner, city.Name, city.Data, city.Private, *city.ACL))
	}
	slices.Sort(lines)
	return lines
}

func wantOutput(t *testing.T, got harness.Outcome, want string) {
	t.Helper()
	if got.OK(t) != want+"\n" {
		t.Fatalf("the command printed %q, not %q", got.Stdout, want)
	}
}

func TestOneWorldImportsAlikeFromEachFile(t *testing.T) {
	t.Parallel()
	node := harness.Serve(t)
	sheet := saved(t, "sheet.csv", "\uFEFFMy world;;;;\r\n;;;;\r\n X ;Y;Owner;Name;Points\r\n488;469;ada;Köln, Süd;1.500,5\r\n\r\n0;1999;;=1+1;7\r\n20;0;ada;;")
	if empty := node.Run("import", saved(t, "empty.csv", "")); !strings.Contains(empty.Stderr, "holds no rows") {
		t.Errorf("an empty file gave %+v", empty)
	}
	wantOutput(t, node.Run("import", sheet, "--dry-run"), "No faults. Would place 3 cities.")
	wantOutput(t, node.Run("import", sheet), "Placed 3 cities.")
	want := []string{
		`{0 1999} "" "=1+1" {"points":7} {} {[] [] []}`,
		`{20 0} "ada" "Map_0,0_1,0_0,0" {} {} {[] [] []}`,
		`{488 469} "ada" "Köln, Süd" {"points":1500.5} {} {[] [] []}`,
	}
	if got := standing(t, node); !slices.Equal(got, want) {
		t.Fatalf("the world holds\n%s", strings.Join(got, "\n"))
	}

	// A row is already there only if it gives that very city.
	published := saved(t, "village.txt", "1,K%C3%B6ln%2C+S%C3%BCd,288,269,ada,1500.5\n2,%3D1%2B1,-200,1799,0,7\n")
	wantOutput(t, node.Run("import", published, "--columns", "id,name,x,y,owner,points", "--ignore", "id", "--url-decode", "--no-owner", "0", "--offset", "200,200"),
		"Placed 0 cities; 2 were already there.")
	piped := harness.Command(t, "import", "-", "--json", "--url", node.URL())
	piped.Stdin = strings.NewReader(`{"key":"Map_2,2_4,3_8,9","owner":"ada","name":"Köln, Süd","data":{"points":1500.5}}`)
	wantOutput(t, harness.Finish(t, piped), `{"placed":0,"already_there":1,"taken":0,"dry_run":false}`)
}

func TestAFileWithAFaultWritesNothing(t *testing.T) {
	t.Parallel()
	node := harness.Serve(t, "--config", saved(t, "small.json", `{"grid":{"regions":[1,1]}}`))
	node.Run("import", saved(t, "first.csv", "x,y,name\n5,5,Oakford\n")).OK(t)
	node.Run("import", saved(t, "faults.tsv", strings.Join([]string{
		"x\ty\tname\towner\tacl",
		"1\t1\tFine\t\t",
		"1\t1\tTwin\t\t",
		"200\t0\tFar\t\t",
		"2\t2\tK\xF6ln\t\t",
		"5\t5\tUsurper\t\t",
		"3\t3\tClannish\tbo\t" + `{"read":["clan:owls"]}`,
	}, "\n"))).Fails(t,
		"line 3: duplicate: line 2", "line 4: position 200,0 is outside the grid", `line 5: "K\xf6ln" is not UTF-8`,
		`line 6: Map_0,0_0,0_5,5 (position 5,5) is taken by "Oakford"`, `line 7: the ACL names the clan "owls"`, "has 5 faults; nothing was written")
	taken := saved(t, "taken.csv", "x,y,name\n5,5,Usurper\n6,6,Neighbour\n")
	node.Run("import", taken, "--skip-taken", "--token", harness.Token(t, "--player", "ada")).Fails(t, "forbidden")
	if got := standing(t, node); len(got) != 1 {
		t.Fatalf("the world holds %q", got)
	}
	wantOutput(t, node.Run("import", taken, "--skip-taken"), "Placed 1 city; passed over 1 row whose spot is taken.")
}

func TestAnInterruptedImportFinishesWhenRunAgain(t *testing.T) {
	t.Parallel()
	const rows = 4500
	content := "x,y,owner,points\n"
	for i := range rows {
		content += fmt.Sprintf("%d,%d,p%d,%d\n", i%1000, i/1000*300, i%7, i)
	}
	file, node := saved(t, "cities.csv", content), harness.Serve(t)

	// Each run is ended when its second request has committed, and before it hears so.
	for run, signal := range []os.Signal{os.Interrupt, os.Kill} {
		var requests atomic.Int32
		committed := make(chan struct{})
		relay := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: node.HTTP})
		between := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodPost || requests.Add(1) != 2 {
				relay.ServeHTTP(w, r)
				return
			}
			relay.ServeHTTP(httptest.NewRecorder(), r)
			close(committed)
			<-r.Context().Done()
		}))
		defer between.Close()
		importer := harness.Command(t, "import", file, "--url", between.URL)
		var said bytes.Buffer
		importer.Stderr = &said
		if err := importer.Start(); err != nil {
			t.Fatal(err)
		}
		go func() {
			select {
			case <-committed:
				_ = importer.Process.Signal(signal)
			case <-t.Context().Done():
			}
		}()
		if err := importer.Wait(); err == nil || signal == os.Interrupt && !strings.Contains(said.String(), "run the same command again") {
			t.Fatalf("after %v the import ended with %v: %s", signal, err, &said)
		}
		if got := len(standing(t, node)); got != (run+1)*2*client.MaxCommands {
			t.Fatalf("after %v the world holds %d cities", signal, got)
		}
	}

	wantOutput(t, node.Run("import", file), "Placed 500 cities; 4,000 were already there.")
	wantOutput(t, node.Run("import", file), "Placed 0 cities; 4,500 were already there.")
	// A file that is small beside the world is compared spot by spot.
	wantOutput(t, node.Run("import", saved(t, "two.csv", "x,y,owner,points\n1,0,p1,1\n1,1,p1,1\n")), "Placed 1 city; 1 was already there.")
}

func TestExportThenImportGivesTheSameCities(t *testing.T) {
	t.Parallel()
	source := harness.Serve(t)
	admin := source.Client()
	guest, err := admin.Guest(t.Context(), "a device of twenty-two characters")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := admin.WithToken(guest.Token).Place(t.Context(), client.WorldKey, client.Placement{Name: "A guest's"}); err != nil {
		t.Fatal(err)
	}
	for i, name := range []string{"=1+1", "+49", "-2", "@SUM(A1)", "\t=1", "'=1", "a;=1", " spaced ", "two\r\nlines", `"quoted", too`, "שלום", "007", "<b>&\u2028"} {
		city := client.Placement{Name: name, Data: map[string]any{"z": name, "a": uint64(1<<64 - 1), "list": []any{nil, 1.5}}}
		if i%2 == 0 {
			city.Owner, city.Private = fmt.Sprint("=p", i), map[string]int{"troops": i}
			city.ACL = &client.ACL{Read: []string{"clan", "*"}, Manage: []string{"player:bo"}}
		}
		if _, err := admin.Place(t.Context(), client.WorldKey, city); err != nil {
			t.Fatal(err)
		}
	}
	want := standing(t, source)

	for _, format := range []string{"csv", "jsonl"} {
		exported := saved(t, "cities."+format, source.Run("export", "--format", format, "--bom").OK(t))
		wantOutput(t, source.Run("import", exported), "Placed 0 cities; 14 were already there.")
		target := harness.Serve(t)
		wantOutput(t, target.Run("import", exported), "Placed 14 cities.")
		if got := standing(t, target); !slices.Equal(got, want) {
			t.Errorf("through %s:\n%s\nwant:\n%s", format, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}

	table, err := csv.NewReader(strings.NewReader(source.Run("export").OK(t))).ReadAll()
	if err != nil || len(table) != 1+len(want) {
		t.Fatalf("the export has %d rows: %v", len(table), err)
	}
	if formula := regexp.MustCompile(`^\s*[=+@-]`); slices.ContainsFunc(slices.Concat(table...), formula.MatchString) {
		t.Errorf("a cell is a formula: %q", table)
	}

	line, _, _ := strings.Cut(source.Run("export", "--format", "jsonl").OK(t), "\n")
	request, _ := http.NewRequest(http.MethodGet, source.URL()+"/v1/maps/"+decoded[client.City](t, line).Key, nil)
	request.Header.Set("Authorization", "Bearer "+harness.AdminToken(t))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if view, _ := io.ReadAll(response.Body); fmt.Sprint(decoded[any](t, string(view))) != fmt.Sprint(decoded[any](t, line)) {
		t.Errorf("the line %s is not the view %s", line, view)
	}
}
