package rows

import "slices"

// sortedKeys finds the keys in a range among those that a Layer has changed. It
// holds sorted runs, each under half as long as the one before, so that adding a
// key and starting a scan both cost about a logarithm of their number.
type sortedKeys struct {
	runs  [][]string // never changed once made, as scans hold on to them
	added []string
}

// add does nothing for a nil receiver.
func (k *sortedKeys) add(key string) {
	if k != nil {
		k.added = append(k.added, key)
	}
}

// between appends the parts of the runs that lie in a range.
func (k *sortedKeys) between(keys keyRange, to keyRuns) keyRuns {
	if run := k.added; len(run) > 0 {
		for len(k.runs) > 0 && len(k.runs[len(k.runs)-1]) <= 2*len(run) {
			run, k.runs = slices.Concat(k.runs[len(k.runs)-1], run), k.runs[:len(k.runs)-1]
		}
		slices.Sort(run)
		k.runs, k.added = append(k.runs, slices.Compact(run)), nil
	}
	for _, run := range k.runs {
		from, _ := slices.BinarySearch(run, keys.from)
		past, _ := slices.BinarySearch(run, keys.to)
		if from < past {
			to = append(to, run[from:past])
		}
	}
	return to
}

// keyRuns are sorted lists that are read as one.
type keyRuns [][]string

// next takes the least key off every run that starts with it.
func (runs keyRuns) next() (least string, found bool) {
	for _, run := range runs {
		if len(run) > 0 && (!found || run[0] < least) {
			least, found = run[0], true
		}
	}
	for i, run := range runs {
		if len(run) > 0 && run[0] == least {
			runs[i] = run[1:]
		}
	}
	return least, found
}

// previous takes the greatest key off every run that ends with it.
func (runs keyRuns) previous() (greatest string, found bool) {
	for _, run := range runs {
		if len(run) > 0 && (!found || run[len(run)-1] > greatest) {
			greatest, found = run[len(run)-1], true
		}
	}
	for i, run := range runs {
		if len(run) > 0 && run[len(run)-1] == greatest {
			runs[i] = run[:len(run)-1]
		}
	}
	return greatest, found
}
