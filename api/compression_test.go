package api_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

const (
	takesGzip  = "Accept-Encoding: gzip"
	takesPlain = "Accept-Encoding: identity"
)

// crowdedSite has a large country, and a client that shows answers as they were sent.
func crowdedSite(t *testing.T, settings string) *site {
	s := serve(t, settings)
	s.client.Transport = s.client.Transport.(*inspector).Transport
	place := fmt.Sprintf(`{"op":"place","key":"Map_0,0_0,0","name":"Oakford","owner":"ada","private":{"plan":%q}}`, strings.Repeat("a", 2000))
	s.do("server", "POST /v1/commands", `{"atomic":true,"commands":[`+strings.Repeat(place+",", 30)+place+`]}`).is(200)
	return s
}

func (a answer) inflated() string {
	a.t.Helper()
	reader, err := gzip.NewReader(strings.NewReader(a.body))
	if err != nil || a.Header.Get("Content-Encoding") != "gzip" {
		a.t.Fatalf("%s is not gzip: %v, %v", a.Request.URL, a.Header, err)
	}
	text, err := io.ReadAll(reader)
	if err != nil {
		a.t.Fatal(err)
	}
	return string(text)
}

func (a answer) variesByEncoding() bool { return slices.Contains(a.Header["Vary"], "Accept-Encoding") }

func TestLargeAnswersAreCompressedForCallersWhoAcceptIt(t *testing.T) {
	s := crowdedSite(t, `{}`)
	for _, path := range []string{"/v1/maps/Map", "/v1/maps/Map_0,0_0,0", "/v1/area?x=0&y=0&width=20&height=20", "/openapi.json"} {
		plain, small := s.do("ada", "GET "+path, "", takesPlain).is(200), s.do("ada", "GET "+path, "", takesGzip).is(200)
		if small.inflated() != plain.body || len(small.body) > len(plain.body)/2 || !plain.variesByEncoding() || !small.variesByEncoding() {
			t.Errorf("%s has %d bytes with %v, and %d with %v", path, len(plain.body), plain.Header, len(small.body), small.Header)
		}
		head := s.do("ada", "HEAD "+path, "", takesGzip).is(200)
		if head.Header.Get("Content-Encoding") != "gzip" || head.ContentLength != small.ContentLength {
			t.Errorf("HEAD %s has %v; GET has %v", path, head.Header, small.Header)
		}
	}
	for list, want := range map[string]bool{
		"br, GZip ; Q=0.5": true, "*": true, "x-gzip": true, "identity;q=0.1, gzip;q=0.2": true,
		"br": false, "gzip;q=0": false, "*, gzip;q=0.0": false, "*;q=0": false, "gzip;q=0.5, identity": false, "gzip;q=much": false,
	} {
		if got := s.do("ada", "GET /v1/maps/Map", "", "Accept-Encoding: "+list).is(200).Header.Get("Content-Encoding"); (got == "gzip") != want {
			t.Errorf("Accept-Encoding: %s gets %q", list, got)
		}
	}
}

func TestTheTagOfEitherEncodingServesForBoth(t *testing.T) {
	const read = "GET /v1/maps/Map_0,0_0,0"
	s := crowdedSite(t, `{}`)
	strong := s.do("ada", read, "", takesPlain).Header.Get("ETag")
	tags := map[string]string{takesPlain: strong, takesGzip: "W/" + strong}
	for takes, want := range tags {
		for _, held := range tags {
			fresh, same := s.do("ada", read, "", takes, "If-Match: "+held).is(200), s.do("ada", read, "", takes, "If-None-Match: "+held).is(304)
			if fresh.Header.Get("ETag") != want || same.Header.Get("ETag") != want || !same.variesByEncoding() || same.Header.Get("Content-Encoding") != "" {
				t.Errorf("with %s and %s, 200 has %v and 304 has %v", takes, held, fresh.Header, same.Header)
			}
		}
	}
	s.do("bo", "POST /v1/maps/Map_0,0_0,0", `{"name":"Elmstead"}`).is(201)
	if !strings.Contains(s.do("ada", read, "", takesGzip, "If-None-Match: W/"+strong).is(200).inflated(), "Elmstead") {
		t.Error("the compressed country lacks the new city")
	}
}

func TestSecretsAreNotCompressed(t *testing.T) {
	s := crowdedSite(t, `{"map_reads":"owners"}`)
	for _, path := range []string{"/v1/maps/Map_0,0_0,0_0,0", "/v1/maps/Map_0,0_0,0", "/v1/area?x=0&y=0&width=20&height=20", "/v1/cities", "/v1/events"} {
		s.do("admin", "GET "+path, "", takesGzip).is(200, "Oakford")
	}
}
