// Package objects reaches the stores that an archive may lie in: a directory, or a bucket
// of an S3-compatible service. It does not know what the objects hold.
package objects

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cadastre/projections"
)

// A Location is an archive's address, parsed.
type Location struct {
	Store projections.ObjectStore
	// ID is the same for all who name one directory, or one bucket and prefix by any endpoint.
	ID string
	// Epoch is the one that a restore is to take, if the address names one.
	Epoch string
}

const forms = "file:///DIR or s3://BUCKET/PREFIX?endpoint=URL"

// Open parses an address. It sends no request.
func Open(address string) (l Location, err error) {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil { // The error would quote the address, which may hold a password.
		return l, fmt.Errorf("the archive's address is not a URL; give %s", forms)
	}
	if parsed.User != nil {
		return l, errors.New("the archive's address must not hold credentials: give them in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	query, err := url.ParseQuery(parsed.RawQuery)
	if err != nil {
		return l, fmt.Errorf("the archive's address: %w", err)
	}
	known, folder := []string{"epoch"}, path.Clean("/"+parsed.Path)
	switch {
	case parsed.Scheme == "file" && parsed.Opaque == "" && cmp.Or(parsed.Host, "localhost") == "localhost" && folder != "/":
		parsed.Host, l.Store = "", withDeadlines(directory(localPath(folder)))
	case parsed.Scheme == "file":
		return l, fmt.Errorf("the archive's address %q needs three slashes and a whole path, as in file:///var/lib/archive", address)
	case parsed.Scheme == "s3" && parsed.Host != "":
		known = append(known, "endpoint", "region")
		l.Store, err = openBucket(parsed.Host, strings.TrimPrefix(folder+"/", "/"), query.Get("endpoint"), query.Get("region"))
	default:
		return l, fmt.Errorf("the archive's address is %q; give %s", address, forms)
	}
	for name := range query {
		if !slices.Contains(known, name) {
			return l, fmt.Errorf("the archive's address has the parameter %q, and takes only: %s", name, strings.Join(known, ", "))
		}
	}
	id := sha256.Sum256([]byte(parsed.Scheme + "://" + parsed.Host + folder))
	l.ID, l.Epoch = hex.EncodeToString(id[:6]), query.Get("epoch")
	return l, err
}

// localPath drops the slash before a Windows drive, as in /C:/archive.
func localPath(inURL string) string {
	if filepath.VolumeName(inURL[1:]) != "" {
		inURL = inURL[1:]
	}
	return filepath.FromSlash(inURL)
}
