package connect

import (
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

// login is the option that tells the server who the client is.
func (s settings) login(o *nats.Options) (err error) {
	if s.user.given() {
		o.User = s.user.value
		if o.Password, err = s.password.text(); err != nil {
			return err
		}
	}
	if o.Token, err = s.token.text(); err != nil {
		return err
	}
	switch {
	case s.creds.given():
		return loginByJWT(o, s.creds, s.creds)
	case s.jwt.given():
		return loginByJWT(o, s.jwt, s.seed)
	case s.nkey.given():
		return loginByNKey(o, s.nkey)
	}
	return nil
}

// loginByJWT takes the JWT for a bearer token if no seed is given.
func loginByJWT(o *nats.Options, jwt, seed setting) error {
	read, err := jwt.keySource()
	if err != nil {
		return err
	}
	readJWT := func() (string, error) {
		text, err := read()
		if err != nil {
			return "", jwt.errorf("%w", err)
		}
		// Text without the markers of a credentials file comes back whole, and must not
		// go to the server if it is a seed.
		token, err := nkeys.ParseDecoratedJWT([]byte(text))
		if token = strings.TrimSpace(token); err != nil || token == "" || jwtShape.FindString(token) != token {
			return "", jwt.errorf("holds no user JWT")
		}
		return token, nil
	}
	if _, err := readJWT(); err != nil {
		return err
	}
	o.UserJWT = readJWT
	if !seed.given() {
		o.SignatureCB = func([]byte) ([]byte, error) { return nil, nil }
		return nil
	}
	key := signer{seed, read}
	if seed != jwt {
		if key.read, err = seed.keySource(); err != nil {
			return err
		}
	}
	o.SignatureCB = key.sign
	_, err = key.pair()
	return err
}

func loginByNKey(o *nats.Options, seed setting) error {
	read, err := seed.keySource()
	if err != nil {
		return err
	}
	key := signer{seed, read}
	pair, err := key.pair()
	if err != nil {
		return err
	}
	o.SignatureCB = key.sign
	o.Nkey, err = pair.PublicKey()
	return err
}

// signer answers the server's challenge with a user's seed.
type signer struct {
	seed setting
	read source
}

func (s signer) pair() (nkeys.KeyPair, error) {
	text, err := s.read()
	if err != nil {
		return nil, s.seed.errorf("%w", err)
	}
	pair, err := nkeys.ParseDecoratedUserNKey([]byte(text))
	if err != nil {
		return nil, s.seed.errorf("holds no valid user seed, which starts with SU")
	}
	return pair, nil
}

func (s signer) sign(nonce []byte) ([]byte, error) {
	pair, err := s.pair()
	if err != nil {
		return nil, err
	}
	defer pair.Wipe()
	return pair.Sign(nonce)
}
