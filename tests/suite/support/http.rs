//! A loopback HTTP server whose handler writes the raw response, so that it can also misbehave.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

#[derive(Clone)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
    }

    fn read(stream: &TcpStream) -> Option<Self> {
        let mut input = BufReader::new(stream);
        let head: Vec<String> =
            input.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let mut words = head.first()?.split(' ').map(str::to_owned);
        let headers = head
            .iter()
            .filter_map(|line| line.split_once(": "))
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .collect();
        let mut request = Self { method: words.next()?, path: words.next()?, headers, body: Vec::new() };
        input.take(request.header("content-length").parse().unwrap_or(0)).read_to_end(&mut request.body).ok()?;
        Some(request)
    }
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn start(handle: impl Fn(&Request, &mut TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let (handle, requests) = (Arc::new(handle), server.requests.clone());
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (handle, requests) = (handle.clone(), requests.clone());
                thread::spawn(move || {
                    if let Some(request) = Request::read(&stream) {
                        requests.lock().unwrap().push(request.clone());
                        handle(&request, &mut stream);
                    }
                });
            }
        });
        server
    }

    /// Answers every request with the same bytes.
    pub fn of(body: Vec<u8>) -> Self {
        Self::start(move |_, stream| respond(stream, 200, "", &body))
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

/// Each of `headers` ends in CRLF.
pub fn respond(stream: &mut TcpStream, status: u16, headers: &str, body: &[u8]) {
    let head =
        format!("HTTP/1.1 {status} Status\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n", body.len());
    let _ = stream.write_all(&[head.as_bytes(), body].concat());
}
