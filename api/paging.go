package api

import "iter"

const maxPageLength = 1000

// pageLength returns how many items of a list the caller wants.
func (c *call) pageLength() (int64, error) { return c.number("limit", maxPageLength, 1, maxPageLength) }

// firstOf returns the first items of a list and, if there are more, the last of those: where to go on.
func firstOf[T any](items iter.Seq[T], limit int64) (page []T, next *T) {
	for item := range items {
		if int64(len(page)) == limit {
			return page, &page[limit-1]
		}
		page = append(page, item)
	}
	return page, nil
}
