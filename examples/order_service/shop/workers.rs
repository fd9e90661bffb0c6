//! The bounded thing that all endpoints share, and through which one sick provider can stop them
//! all. In your service it may be threads, database connections or memory.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use tokio::sync::Semaphore;

use super::error::ShopError;

pub const WORKERS: u32 = 24;
/// The most that each provider may hold. Together they leave a worker for everything else.
/// A call that waits would hold a worker too, so their bulkheads refuse at once.
pub const FOR_PAYMENT: u32 = WORKERS / 2;
pub const FOR_PRICING: u32 = WORKERS / 3;
pub const FOR_RECOMMENDATIONS: u32 = WORKERS / 8;

const LONGEST_WAIT: Duration = Duration::from_millis(500);

pub fn share_one_pool(routes: Router) -> Router {
    routes.layer(from_fn_with_state(Arc::new(Semaphore::new(WORKERS as usize)), with_a_worker))
}

async fn with_a_worker(
    State(pool): State<Arc<Semaphore>>,
    request: Request,
    next: Next,
) -> Result<Response, ShopError> {
    let wait = tokio::time::timeout(LONGEST_WAIT, pool.acquire());
    let _worker = wait.await.map_err(|_| ShopError::TryLater)?;
    Ok(next.run(request).await)
}
