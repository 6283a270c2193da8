package tables

import (
	"os"

	"github.com/go-json-experiment/json"
	"github.com/parquet-go/parquet-go"
)

// These sizes count the events' JSON, which is several times what they take in a file.
var (
	rowGroupBytes = 32 << 20  // A row group is in memory until it is whole.
	fileBytes     = 512 << 20 // An interrupted run loses no more than a file.
)

// rowsPerWrite spreads the cost that the library has for each column in each call.
const rowsPerWrite = 256

// A draft is the file that is being written.
type draft struct {
	file   *os.File
	writer *parquet.GenericWriter[row]
	day    string
	first  int64

	unwritten      []row
	bytes, flushed int
}

func newDraft(in folder, first *row) (*draft, error) {
	file, err := in.createDraft()
	if err != nil {
		return nil, err
	}
	options := []parquet.WriterOption{parquet.Compression(&parquet.Zstd)}
	for _, column := range []string{"details", "data", "private", "args", "result"} {
		options = append(options, parquet.SkipPageBounds(column)) // They would repeat large values in the footer.
	}
	return &draft{file: file, writer: parquet.NewGenericWriter[row](file, options...), day: dayOf(first), first: first.Seq}, nil
}

func (d *draft) takes(r *row) bool { return d.bytes < fileBytes && dayOf(r) == d.day }

func (d *draft) add(r *row, bytes int) error {
	d.unwritten, d.bytes = append(d.unwritten, *r), d.bytes+bytes
	groupIsFull := d.bytes-d.flushed >= rowGroupBytes
	if len(d.unwritten) < rowsPerWrite && !groupIsFull {
		return nil
	}
	if err := d.write(); err != nil || !groupIsFull {
		return err
	}
	d.flushed = d.bytes
	return d.writer.Flush()
}

func (d *draft) write() error {
	_, err := d.writer.Write(d.unwritten)
	d.unwritten = d.unwritten[:0]
	return err
}

// finish writes the rest of the rows, and the footer.
func (d *draft) finish(l label) error {
	text, err := json.Marshal(l)
	if err != nil {
		return err
	}
	d.writer.SetKeyValueMetadata(labelKey, string(text))
	if err := d.write(); err != nil {
		return err
	}
	return d.writer.Close()
}
