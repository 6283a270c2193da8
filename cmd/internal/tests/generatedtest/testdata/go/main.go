// This program renames a city and changes one setting, through the client that the test generates beside it.
package main

import (
	"context"
	"log"
	"net/http"
	"os"
)

func main() {
	ctx, url, token, key := context.Background(), os.Args[1], os.Args[2], os.Args[3]
	world, err := NewClientWithResponses(url, WithRequestEditorFn(func(_ context.Context, r *http.Request) error {
		r.Header.Set("Authorization", "Bearer "+token)
		return nil
	}))
	check(err)

	renamed, err := world.EditCityWithResponse(ctx, key, nil, EditCityJSONRequestBody{Name: new("Ashford")})
	if check(err); renamed.JSON200 == nil {
		log.Fatalf("renaming gave %s", renamed.Body)
	}
	read, err := world.ReadSettingsWithResponse(ctx, nil)
	if check(err); read.JSON200 == nil {
		log.Fatalf("reading the settings gave %s", read.Body)
	}
	unchanged := &PatchSettingsParams{IfMatch: new(read.HTTPResponse.Header.Get("ETag"))}
	patched, err := world.PatchSettingsWithResponse(ctx, unchanged, SettingsPatch{MaxCitiesPerPlayer: new(read.JSON200.MaxCitiesPerPlayer + 4)})
	if check(err); patched.JSON200 == nil {
		log.Fatalf("changing a setting gave %s", patched.Body)
	}
	history, err := world.ListEventsWithResponse(ctx, &ListEventsParams{Key: &key})
	if check(err); history.JSON200 == nil || len(history.JSON200.Events) != 2 {
		log.Fatalf("the city's history is %s", history.Body)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
