package client

import (
	"context"
	"iter"
	"maps"
	"net/url"
	"strconv"
)

// A page is one answer of a route that gives a list in parts.
type page[T any] interface {
	// Contents returns the page's items, and the parameter "after" of the next page, which is empty at the end.
	Contents() (items []T, next string, err error)
}

// A listing is what to ask of such a route.
type listing struct {
	path    string
	query   url.Values
	limit   int // the most items of all pages together; 0 for no limit
	options []CallOption
}

// itemsOf yields the items of one page after another. An error ends it.
func itemsOf[P page[T], T any](ctx context.Context, c *Client, list listing) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		query := url.Values{}
		maps.Copy(query, list.query)
		for left := list.limit; ; {
			if list.limit != 0 {
				query.Set("limit", strconv.Itoa(min(left, maxPageLength)))
			}
			var items []T
			var next string
			got, err := call[P](ctx, c, newRead(list.path, query, list.options...))
			if err == nil {
				items, next, err = got.Contents()
			}
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if left -= len(items); next == "" || list.limit != 0 && left == 0 {
				return
			}
			query.Set("after", next)
		}
	}
}
