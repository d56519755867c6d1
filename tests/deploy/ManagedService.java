import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.security.auth.callback.Callback;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Makes a broker act like a rented one: it keeps its segments to itself, and wants tokens. */
public class ManagedService implements CreateTopicPolicy, AuthenticateCallbackHandler {
    /** What a token for Amazon MSK must hold, once decoded. Its signature is not checked. */
    static final String SIGNED_URL = "https://kafka\\.eu-west-1\\.amazonaws\\.com/\\?"
        + "Action=kafka-cluster:Connect.*X-Amz-Credential=MADEUPKEY/.*X-Amz-Signature=.*";
    static final String PLAIN_TOKEN = "valid-until-";

    record Token(String value, long lifetimeMs) implements OAuthBearerToken {
        public Set<String> scope() { return Set.of(); }
        public String principalName() { return "tenant"; }
        public Long startTimeMs() { return null; }
    }

    public void validate(RequestMetadata topic) {
        for (String name : topic.configs().keySet())
            if (name.startsWith("segment.") && !topic.topic().startsWith("__"))
                throw new PolicyViolationException("This service can't set " + name);
    }

    public void handle(Callback[] callbacks) {
        for (Callback callback : callbacks)
            if (callback instanceof OAuthBearerValidatorCallback login) {
                long expiry = expiry(login.tokenValue());
                if (expiry > System.currentTimeMillis())
                    login.token(new Token(login.tokenValue(), expiry));
                else
                    login.error("invalid_token", null, null);
            }
    }

    static long expiry(String token) {
        if (token.startsWith(PLAIN_TOKEN))
            return Long.parseLong(token.substring(PLAIN_TOKEN.length()));
        String url = new String(Base64.getUrlDecoder().decode(token), StandardCharsets.UTF_8);
        boolean fits = URLDecoder.decode(url, StandardCharsets.UTF_8).matches(SIGNED_URL);
        return fits ? System.currentTimeMillis() + 900_000 : 0;
    }

    public void configure(Map<String, ?> settings) {}
    public void configure(Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> jaas) {}
    public void close() {}
}
