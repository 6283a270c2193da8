package objects

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// A bucket holds the objects under a prefix.
type bucket struct {
	client       minio.Core
	name, prefix string
}

// openBucket takes credentials from the environment alone, so a node never asks a metadata service.
func openBucket(name, prefix, endpoint, region string) (*bucket, error) {
	endpoint = cmp.Or(endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com")
	service, err := url.Parse(endpoint)
	if err != nil || service.Scheme != "http" && service.Scheme != "https" || strings.Trim(service.Path, "/") != "" {
		return nil, fmt.Errorf("the archive's endpoint is %q; give a URL with no path, such as https://s3.example.com", endpoint)
	}
	keys := credentials.NewEnvAWS()
	if given, _ := keys.GetWithContext(nil); given.AccessKeyID == "" || given.SecretAccessKey == "" {
		return nil, errors.New("an archive in S3 needs the variables AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	client, err := minio.New(service.Host, &minio.Options{
		Creds: keys, Secure: service.Scheme == "https", Region: cmp.Or(region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
		MaxRetries: 2, // the callers try again by themselves, and a reader should hear soon
	})
	if err != nil {
		return nil, fmt.Errorf("the archive's endpoint: %w", err)
	}
	return &bucket{minio.Core{Client: client}, name, strings.TrimPrefix(prefix, "/")}, nil
}

func (b *bucket) Get(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	var options minio.GetObjectOptions
	if length > 0 {
		options.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
	} else if offset > 0 {
		options.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	body, info, _, err := b.client.GetObject(ctx, b.name, b.prefix+name, options)
	switch code := minio.ToErrorResponse(err).Code; {
	case code == minio.NoSuchKey:
		return nil, fs.ErrNotExist
	case code == minio.InvalidRange:
		return nil, nil
	case err != nil:
		return nil, err
	}
	defer body.Close()
	if length < 0 {
		return io.ReadAll(body)
	}
	content := make([]byte, min(length, max(info.Size, 0)))
	_, err = io.ReadFull(body, content)
	return content, err
}

func (b *bucket) Put(ctx context.Context, name string, content []byte) error {
	_, err := b.client.Client.PutObject(ctx, b.name, b.prefix+name, bytes.NewReader(content), int64(len(content)), minio.PutObjectOptions{DisableMultipart: true})
	return err
}

func (b *bucket) List(ctx context.Context, prefix string) (names []string, _ error) {
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix + prefix, Recursive: true}) {
		if object.Err != nil {
			return nil, object.Err
		}
		names = append(names, strings.TrimPrefix(object.Key, b.prefix))
	}
	return names, ctx.Err() // a listing that is cancelled just ends
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	return b.client.RemoveObject(ctx, b.name, b.prefix+name, minio.RemoveObjectOptions{})
}
