//! From the URL of a remote cache to its object store, with the URL's login kept out of messages.

use super::Error;
use base64::Engine;
use object_store::http::HttpBuilder;
use object_store::prefix::PrefixStore;
use object_store::{ClientOptions, ObjectStore, ObjectStoreScheme};
use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use std::time::Duration;

pub(super) type Store = PrefixStore<Box<dyn ObjectStore>>;

/// A `--remote-cache` URL.
pub(super) struct Address {
    /// Without the login.
    url: Url,
    scheme: ObjectStoreScheme,
    prefix: object_store::path::Path,
    /// The user and the password.
    login: Option<[String; 2]>,
}

impl Address {
    /// No error repeats the text, which may hold a password.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let usage = |cause: &str| Error::Usage(format!("--remote-cache: {cause}"));
        let mut url: Url = text.parse().map_err(|cause| usage(&format!("{cause}")))?;
        let login = [url.username(), url.password().unwrap_or_default()]
            .map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned());
        let login = Some(login).filter(|login| login.iter().any(|part| !part.is_empty()));
        let _cannot_have_one = (url.set_username(""), url.set_password(None));
        // An unescaped slash ends the host early, and leaves the rest of the password in the path.
        if url.scheme() != "file" && url.as_str().contains('@') {
            return Err(usage(
                "write `/`, `?`, `#` and `@` as %2F, %3F, %23 and %40 within a login or a path",
            ));
        }
        let (scheme, prefix) = ObjectStoreScheme::parse(&url)
            .map_err(|_| usage("it takes an s3, gs, az, https or file URL"))?;
        if login.is_some()
            && !matches!(scheme, ObjectStoreScheme::Http | ObjectStoreScheme::AmazonS3)
        {
            return Err(usage(
                "this kind of store takes its credentials from the environment, not the URL",
            ));
        }
        Ok(Self { url, scheme, prefix, login })
    }

    /// `timeout` is for one request.
    pub fn open(self, timeout: Duration) -> object_store::Result<Store> {
        let store: Box<dyn ObjectStore> = if self.scheme == ObjectStoreScheme::Http {
            let headers =
                self.login.iter().map(|login| (AUTHORIZATION, basic_authorization(login)));
            let client = ClientOptions::new().with_allow_http(true).with_timeout(timeout);
            let client = client.with_default_headers(HeaderMap::from_iter(headers));
            let origin = self.url.origin().ascii_serialization();
            Box::new(HttpBuilder::new().with_url(origin).with_client_options(client).build()?)
        } else {
            let ours =
                [("allow_http", "true".into()), ("timeout", format!("{}s", timeout.as_secs()))];
            let keys = ["aws_access_key_id", "aws_secret_access_key"]
                .into_iter()
                .zip(self.login.into_iter().flatten());
            let own = |(name, value): (&str, String)| (name.to_owned(), value);
            let settings = ours.into_iter().map(own).chain(environment()).chain(keys.map(own));
            object_store::parse_url_opts(&self.url, settings)?.0
        };
        Ok(PrefixStore::new(store, self.prefix))
    }
}

fn basic_authorization(login: &[String; 2]) -> HeaderValue {
    let encoded = base64::prelude::BASE64_STANDARD.encode(login.join(":"));
    let mut value = HeaderValue::try_from(format!("Basic {encoded}")).expect("base64 is ASCII");
    value.set_sensitive(true);
    value
}

/// Credentials, regions and endpoints come from the providers' usual environment variables.
fn environment() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
        // CI systems set a secret that they withhold to the empty string.
        .filter(|(_, value)| !value.is_empty())
        .filter(|(name, _)| {
            ["AWS_", "GOOGLE_", "AZURE_"].iter().any(|cloud| name.starts_with(cloud))
        })
}

/// A store's error without the login and the query of any URL in it. An endpoint from the
/// environment can hold a password, and Azure's requests a token.
pub(super) fn without_secrets(message: &str) -> String {
    let clean = |word: &str| {
        let Some((scheme, rest)) = word.split_once("://") else { return word.to_owned() };
        let place = rest.rsplit('@').next().and_then(|rest| rest.split('?').next());
        format!("{scheme}://{}", place.unwrap_or_default())
    };
    message.split(' ').map(clean).collect::<Vec<_>>().join(" ")
}
