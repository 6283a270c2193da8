package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"example.com/cadastre/api/client"
)

// connect takes the nodes' URLs, with commas between them, and a token of the
// role server from the environment.
func connect() *client.Client {
	server, err := client.New(client.Options{URLs: strings.Split(os.Getenv("CADASTRE_URL"), ","), Token: os.Getenv("CADASTRE_TOKEN")})
	check(err)
	return server
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A game's server logs a player in, who then founds a city.
func Example() {
	ctx := context.Background()
	server, err := client.New(client.Options{URLs: []string{os.Getenv("CADASTRE_URL")}, Token: os.Getenv("CADASTRE_TOKEN")})
	check(err)
	login, err := server.PlayerToken(ctx, "ada")
	check(err)
	ada := server.WithToken(login.Token)

	// A country's key takes any free spot in it.
	placed, err := ada.Place(ctx, "Map_2,2_4,3", client.Placement{Name: "Oakford"})
	check(err)
	city, err := ada.City(ctx, placed.Key)
	check(err)
	fmt.Println(city.Name, "belongs to", city.Owner)

	_, err = server.Place(ctx, placed.Key, client.Placement{Name: "Latecomer"})
	fmt.Println("taken:", errors.Is(err, client.ErrSpotTaken))
	// Output:
	// Oakford belongs to ada
	// taken: true
}

// To change a value without losing another writer's change, write under the
// ETag that was read, and start over if it no longer holds.
func ExampleIfMatch() {
	ctx, server := context.Background(), connect()
	placed, err := server.Place(ctx, "Map_3,3", client.Placement{Name: "Mill", Data: map[string]int{"flour": 10}})
	check(err)

	for {
		city, err := server.City(ctx, placed.Key)
		check(err)
		var stock map[string]int
		check(json.Unmarshal(city.Data, &stock))
		stock["flour"] += 5
		_, err = server.Edit(ctx, city.Key, client.Patch{Data: stock}, client.IfMatch(city.ETag))
		if !errors.Is(err, client.ErrVersionMismatch) {
			check(err)
			fmt.Println(stock)
			break
		}
	}
	// Output: map[flour:15]
}

// A stream that starts at a map's cursor misses nothing that the map lacks.
func ExampleClient_Changes() {
	ctx, server := context.Background(), connect()
	region, err := server.Map(ctx, "Map_4,4")
	check(err)
	_, err = server.Place(ctx, "Map_4,4_0,0_1,2", client.Placement{Name: "Newcastle", Owner: "bo"})
	check(err)

	for change, err := range server.Changes(ctx, region.Key, region.Cursor) {
		check(err)
		fmt.Println(change.Type, change.Key, change.Name)
		break
	}
	// Output: city_placed Map_4,4_0,0_1,2 Newcastle
}

func ExampleClient_Commands() {
	results, err := connect().Commands(context.Background(), []client.Command{
		client.PlaceCommand("Map_5,5_0,0_0,0", client.Placement{Name: "First"}),
		client.PlaceCommand("Map_5,5_0,0_0,0", client.Placement{Name: "Second"}),
	})
	check(err)
	fmt.Println(results[0].Key, results[0].Err)
	fmt.Println(errors.Is(results[1].Err, client.ErrSpotTaken))
	// Output:
	// Map_5,5_0,0_0,0 <nil>
	// true
}

// A numbered report counts once, however often it is sent.
func ExampleClient_WatchStats() {
	ctx, server := context.Background(), connect()
	report := client.Report{Player: "cy", Deltas: map[string]int64{"score": 5}, Client: "phone", N: 1}
	for range 2 {
		_, err := server.Report(ctx, report)
		check(err)
	}

	for stats, err := range server.WatchStats(ctx) {
		check(err)
		if stats.Players > 0 {
			fmt.Println(stats.Totals["score"])
			break
		}
	}
	// Output: 5
}
