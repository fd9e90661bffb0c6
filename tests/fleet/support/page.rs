//! A replica's admin router, over a real connection.

use reqwest::{Client, RequestBuilder};
use resilience_core::admin::Admin;
use serde_json::Value;
use tokio::net::TcpListener;

use super::replica::Replica;

pub const TOKEN: &str = "correct horse";

pub struct Page<'a> {
    replica: &'a Replica,
    url: String,
    client: Client,
}

impl<'a> Page<'a> {
    pub fn of(replica: &'a Replica) -> Self {
        let admin = Admin::new(replica.registry.clone()).token(TOKEN).unwrap();
        let url = replica.run(async {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let url = format!("http://{}", listener.local_addr().unwrap());
            tokio::spawn(axum::serve(listener, admin.router::<()>()).into_future());
            url
        });
        Self { replica, url, client: Client::builder().no_proxy().build().unwrap() }
    }

    pub fn read(&self, path: &str) -> Value {
        self.send(self.client.get(format!("{}{path}", self.url))).unwrap().1
    }

    pub fn read_unlocked(&self, path: &str) -> Value {
        self.send(self.client.get(format!("{}{path}", self.url)).bearer_auth(TOKEN)).unwrap().1
    }

    pub fn post(&self, path: &str, body: &Value) -> (u16, Value) {
        self.send(self.request(path, body)).unwrap()
    }

    pub fn request(&self, path: &str, body: &Value) -> RequestBuilder {
        self.client.post(format!("{}{path}", self.url)).bearer_auth(TOKEN).json(body)
    }

    pub fn send(&self, request: RequestBuilder) -> reqwest::Result<(u16, Value)> {
        self.replica.run(async {
            let response = request.send().await?;
            Ok((response.status().as_u16(), response.json().await?))
        })
    }
}
