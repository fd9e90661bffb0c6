//! A tonic response as what a function with `stream` returns.

use tonic::Response;

use crate::call::stream::carrier::{Bare, Carrier, Guard, Lasting, Opaque, Same};
use crate::call::stream::flow::StreamCall;

pub enum InResponse {}

macro_rules! responses {
    ($($Way:ty => $Inner:ty),+) => {$(
        #[diagnostic::do_not_recommend]
        impl<C: Carrier<$Inner>> Carrier<$Way> for Response<C> {
            type Item = C::Item;
            type Guarded<P: StreamCall + Lasting, R: Lasting> = Response<C::Guarded<P, R>>;

            fn guard<P: StreamCall + Lasting, R: Lasting>(
                self,
                guard: Guard<P, R, C::Item>,
            ) -> Self::Guarded<P, R> {
                self.map(|stream| stream.guard(guard))
            }
        }
    )+};
}

responses!(Same => Same, Opaque<InResponse> => Opaque<Bare>);
